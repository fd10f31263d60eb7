import { bridge } from '../websocket-bridge.js';
import { open as openWith } from './open-session.js';

export const open = async (agent, received) => openWith({ url: await bridge(agent) }, received, { cwd: process.cwd() });

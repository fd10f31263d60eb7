import { open as openWith } from './open-session.js';

export const open = (agent, received) => openWith(agent, received, { cwd: 'workspace' });

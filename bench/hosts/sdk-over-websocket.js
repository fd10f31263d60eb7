import { createWebSocketStream } from '@agentclientprotocol/sdk/experimental/ws-client';
import { WebSocket } from 'ws';
import { bridge } from '../websocket-bridge.js';
import { openOn } from './sdk.js';

export async function open(agent, received) {
  const stream = createWebSocketStream(await bridge(agent), { WebSocket });
  return openOn(stream, received, (connection) => connection.close());
}

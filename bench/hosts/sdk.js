import { spawn } from 'node:child_process';
import { Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import { countUpdate } from './count.js';

export function open({ command, args }, received) {
  const child = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const stream = acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout));
  return openOn(stream, received, () => child.stdin.end());
}

export async function openOn(stream, received, close) {
  const connection = acp
    .client()
    .onNotification('session/update', ({ params }) => countUpdate(params.update, received))
    .onRequest('session/request_permission', ({ params }) => {
      received.approvals++;
      return { outcome: { outcome: 'selected', optionId: params.options[0].optionId } };
    })
    .connect(stream);
  const { agent } = connection;
  await agent.request('initialize', { protocolVersion: 1 });
  const { sessionId } = await agent.request('session/new', { cwd: process.cwd(), mcpServers: [] });
  return {
    runTurn: async () =>
      (await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'Go.' }] })).stopReason,
    close: () => close(connection),
  };
}

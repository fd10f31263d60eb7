import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { PassThrough, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import { onTestFinished } from 'vitest';

/** Starts a child, in the shape of an in-process connection. */
export function startChild({ command, args }) {
  const child = spawn(command, args);
  const exited = once(child, 'close').then(([exitCode, signal]) => (signal ? { signal } : { exitCode }));
  child.stdin.on('error', () => {});
  const release = async () => {
    child.stdin.end();
    await exited;
  };
  return { stdin: child.stdin, stdout: child.stdout, stderr: child.stderr, exited, release };
}

export const choose = (optionId) => () => ({ outcome: { outcome: 'selected', optionId } });

/** Drives an agent with the official SDK's client, so that the kit is checked by code that is not ours. */
export function connect(connection, handlers = {}) {
  const seen = { updates: [], writes: [], stderr: '' };
  const app = acp.client().onNotification('session/update', ({ params }) => void seen.updates.push(params.update));
  for (const [method, handler] of Object.entries(handlers)) app.onRequest(method, handler);
  connection.stdout.on('data', (chunk) => seen.writes.push(String(chunk)));
  connection.stderr.on('data', (chunk) => {
    seen.stderr += chunk;
  });
  const input = ReadableStream.from(connection.stdout.pipe(new PassThrough()));
  const { agent } = app.connect(acp.ndJsonStream(Writable.toWeb(connection.stdin), input));
  onTestFinished(connection.release);

  async function open(params = {}) {
    const initialized = await agent.request('initialize', { protocolVersion: 1 });
    const session = await agent.request('session/new', { cwd: '/project', mcpServers: [], ...params });
    const { sessionId } = session;
    return {
      initialized,
      session,
      call: (method, fields) => agent.request(method, { sessionId, ...fields }),
      prompt: (text = 'Go') => agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] }),
      cancel: () => agent.notify('session/cancel', { sessionId }),
    };
  }
  const said = () =>
    seen.updates.flatMap((update) => (update.sessionUpdate === 'agent_message_chunk' ? [update.content.text] : []));
  return { agent, seen, said, open };
}

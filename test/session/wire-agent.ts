import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import { openSession } from 'acp-host';
import { onTestFinished } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';

export const line = (message: unknown) => `${JSON.stringify(message)}\n`;
export const response = (id: unknown, result: unknown) => ({ jsonrpc: '2.0', id, result });
export const update = (fields: object, sessionId = 's') => ({
  jsonrpc: '2.0',
  method: 'session/update',
  params: { sessionId, update: fields },
});
export const chunk = (text: unknown) =>
  update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });
export const ending = (id: unknown, stopReason = 'end_turn') => response(id, { stopReason });

const USUAL = {
  initialize: ({ id }) => [response(id, { protocolVersion: 1 })],
  'session/new': ({ id }) => [response(id, { sessionId: 's' })],
  'session/prompt': ({ id }) => [chunk('Done'), ending(id)],
};

/**
 * An agent that writes exactly what its handlers return, however wrong: bytes, text, or messages. `'exit'` ends it.
 * The handler `answer` gets the host's responses.
 */
export function wireAgent(handlers: object) {
  const received = [];
  const connect = () => {
    const stdin = new PassThrough();
    const stdout = new PassThrough();
    const write = (outputs = []) => {
      for (const output of outputs) {
        if (output === 'exit') stdout.end();
        else if (stdout.writable)
          stdout.write(typeof output === 'string' || Buffer.isBuffer(output) ? output : line(output));
      }
    };
    createInterface({ input: stdin }).on('line', (text) => {
      const message = JSON.parse(text);
      received.push(message);
      write({ ...USUAL, ...handlers }[message.method ?? 'answer']?.(message, write));
    });
    return { stdin, stdout, ownership: 'borrowed' as const };
  };
  return { connect, received };
}

export async function openWire(handlers: object, { like, ...options }: { like?: object } = {}) {
  const { connect, received } = wireAgent(handlers);
  const session = await openSession({
    agent: { connect, like },
    cwd: temporaryFolder(),
    permissions: 'all',
    ...options,
  });
  onTestFinished(() => session.close());
  return { session, received };
}

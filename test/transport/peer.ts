// The agent's end of a pair of streams, moved by hand, for tests that need exact bytes in an exact order.
import { PassThrough, Writable } from 'node:stream';
import { createAcpClient } from 'acp-host/transport';
import { onTestFinished } from 'vitest';

export const frame = (message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
export const update = (update) => ({ method: 'session/update', params: { sessionId: 's', update } });
export const chunk = (text) => update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });
export const permission = (id, toolCall = {}) => ({
  id,
  method: 'session/request_permission',
  params: {
    sessionId: 's',
    toolCall: { toolCallId: `tool-${id}`, title: `Action ${id}`, ...toolCall },
    options: [
      { optionId: 'allow', name: 'Allow', kind: 'allow_once' },
      { optionId: 'reject', name: 'Reject', kind: 'reject_once' },
    ],
  },
});

/** One turn of the event loop, in which streams in memory deliver all that they hold. */
export const tick = () => new Promise((resolve) => setImmediate(resolve));

export function createPeer(onMessage = (_message) => {}) {
  const received = [];
  const stdout = new PassThrough();
  const stdin = new Writable({
    write(line, _encoding, done) {
      const message = JSON.parse(line);
      received.push(message);
      queueMicrotask(() => onMessage(message));
      done();
    },
  });
  const write = (data) => void (stdout.writable && stdout.write(data));
  return {
    streams: { stdin, stdout, stderr: new PassThrough() },
    received,
    write,
    send: (...messages) => write(messages.map(frame).join('')),
  };
}

export function listenersOn(streams) {
  return Object.values(streams).map((stream) =>
    ['data', 'end', 'close', 'error', 'finish'].map((name) => stream.listenerCount(name)),
  );
}

/** A client on a peer. `updates` collects what reaches the handler of `session/update`. */
export function connect(options = {}) {
  const peer = createPeer();
  const updates = [];
  const client = createAcpClient({
    ...peer.streams,
    notificationHandlers: { 'session/update': ({ params }) => void updates.push(params.update) },
    ...options,
  });
  onTestFinished(() => client.dispose());
  return { ...peer, client, updates, failure: client.closed.then(({ error }) => error) };
}

import { createChatHandler } from 'acp-host/ai-sdk';
import { expect, onTestFinished, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { chunk, ending, wireAgent } from './wire-agent.js';

/** A chat with one turn, after which the agent has said more. */
async function chatWithLateWords() {
  let speak: (frames: unknown[]) => void;
  const { connect, received } = wireAgent({
    'session/prompt': ({ id }, write) => {
      speak = write;
      return [chunk('Hello'), ending(id)];
    },
  });
  const [store, cwd] = [new Map(), temporaryFolder()];
  const handler = createChatHandler({ authorize: () => 'user', session: () => ({ agent: { connect }, cwd }), store });
  onTestFinished(() => handler.close());
  const body = JSON.stringify({
    id: 'chat',
    messages: [{ id: 'a', role: 'user', parts: [{ type: 'text', text: 'Hi' }] }],
  });
  const headers = { 'content-type': 'application/json' };
  await (await handler.fetch(new Request('http://localhost/chat', { method: 'POST', body, headers }))).text();
  // The answer to a request shows that what came before it was read.
  speak([chunk('Later'), { jsonrpc: '2.0', id: 'barrier', method: '_unknown' }]);
  await expect.poll(() => JSON.stringify(received)).toContain('barrier');
  return { handler, store };
}

test('what an agent says between turns is stored when its chat closes', async () => {
  const { handler, store } = await chatWithLateWords();
  await handler.close();
  expect(store.get('chat').messages).toMatchObject([
    { id: 'a' },
    { metadata: { outcome: 'completed' }, parts: [{ type: 'data-warning' }, { text: 'Hello' }, { text: 'Later' }] },
  ]);
});

test('closing does not overwrite a chat that another handler wrote since', async () => {
  const { handler, store } = await chatWithLateWords();
  const newer = { ...store.get('chat'), updatedAt: '2100-01-01T00:00:00.000Z' };
  store.set('chat', newer);
  await handler.close();
  expect(store.get('chat')).toBe(newer);
});

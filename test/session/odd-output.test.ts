import { expect, test } from 'vitest';
import { open } from './helpers.js';

const call = (fields) => ({ update: { sessionUpdate: 'tool_call', toolCallId: 't', title: 'Tool', ...fields } });

test('invalid locations and content are left out with a warning', async () => {
  const { session } = await open([call({ locations: [7, { path: '/b' }], content: 7 })]);
  const { warnings } = await session.prompt('Go').result;
  expect(
    warnings
      .filter(({ code }) => code === 'update_skipped')
      .map(({ message }) => /"(.*)"/.exec(message)[1])
      .sort(),
  ).toEqual(['content', 'locations']);
});

test('a character that is split between chunks is whole in every kind of delta, and a lone half is replaced', async () => {
  const output = (toolCallId, data) => ({
    update: { sessionUpdate: 'tool_call_update', toolCallId, _meta: { terminal_output: { data } } },
  });
  const { session } = await open([
    { think: '\ud83d' },
    { think: '\ude00\ud83d' },
    output('one', '\ud83d'),
    output('two', '\ude00!\ud83c'),
    output('one', '\ude01'),
  ]);
  const texts = new Map();
  for await (const { type, payload } of session.prompt('Go')) {
    if (type !== 'content.delta') continue;
    expect(payload.delta.isWellFormed()).toBe(true);
    texts.set(payload.itemId, (texts.get(payload.itemId) ?? '') + payload.delta);
  }
  expect([...texts.values()]).toEqual(['😀\ufffd', '\ufffd!\ufffd', '😁']);
});

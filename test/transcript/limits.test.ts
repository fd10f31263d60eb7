import { emptyTranscript } from 'acp-host/transcript';
import { expect, test } from 'vitest';
import { delta, event, fold, start } from './events.js';

const small = emptyTranscript({ maxCharacters: 65_536 });

test('past 2,000 entries the oldest are dropped and counted', () => {
  const events = Array.from({ length: 2005 }, (_, index) => [start(`i${index}`), delta(`i${index}`, 'abc')]);
  const { entries, dropped } = fold(events.flat());
  expect([entries.length, entries[0].id, dropped]).toEqual([2000, 5, { entries: 5, characters: 15 }]);
});

test('a long text keeps its start, with no character split and nothing joined on after the cut', () => {
  const { entries, dropped } = fold([start('a'), delta('a', `x${'😀'.repeat(10_000)}`), delta('a', 'end')], small);
  expect(entries[0]).toMatchObject({ text: `x${'😀'.repeat(8192)}`, truncated: true });
  expect(dropped.characters).toBe(20_004 - 16_385);
});

test.each([
  ['a long string', { output: 'x'.repeat(100_000) }],
  ['a long list', { locations: Array(20_000).fill({ path: 'p' }) }],
  ['many keys', { input: { ...Array(20_000).fill(0) } }],
])('a tool with %s is cut to fit, and says so', (_, bulk) => {
  const item = { itemId: 'a', itemKind: 'dynamic_tool_call', title: 'Read', details: { toolKind: 'read', ...bulk } };
  const [entry] = fold([event('item.started', item)], small).entries;
  expect(entry).toMatchObject({ title: 'Read', details: { toolKind: 'read' }, truncated: true });
  expect(JSON.stringify(entry).length).toBeLessThan(16_384 + 32);
});

test.each([{ maxEntries: 0 }, { maxCharacters: Number.POSITIVE_INFINITY }, { maxBytes: 1 }])(
  'the limit %j is refused by name',
  (limits) => {
    expect(() => emptyTranscript(limits)).toThrow(Object.keys(limits)[0]);
  },
);

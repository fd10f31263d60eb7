import { readdirSync, readFileSync } from 'node:fs';
import { emptyTranscript, reduceTranscript } from 'acp-host/transcript';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ask, delta, event, start } from './events.js';

function deepFreeze(value) {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}

const anyEvent = fc
  .record({
    id: fc.constantFrom('a', 'b'),
    scope: fc.record({ sessionId: fc.constantFrom('s', 's', 'z'), turnId: fc.constantFrom('t', 't', undefined) }),
    text: fc.constantFrom('x', '\ud83d', 'y'.repeat(9000), 'z'.repeat(30_000)),
  })
  .chain(({ id, scope, text }) =>
    fc.constantFrom(
      event('turn.started', {}, scope),
      event('turn.completed', { outcome: 'completed', reason: undefined }, scope),
      event('turn.plan.updated', { steps: [{ text }] }, scope),
      event('turn.state_changed', { state: 'running' }, scope),
      event('item.updated', { itemId: id, itemKind: 'mcp_tool_call', status: 'pending', title: text }, scope),
      event('request.resolved', { requestId: id, decision: 'denied' }, scope),
      event('usage.observed', { usedTokens: 1, maxTokens: 2, cost: undefined }, scope),
      start(id, undefined, scope),
      delta(id, text, scope),
      delta(id, text, scope, 'command_output'),
      ask(id, scope),
    ),
  );

test('any events leave the input untouched, survive JSON, stay within the limits and account for all text', () => {
  const property = fc.property(fc.array(anyEvent, { minLength: 30, maxLength: 60 }), (events) => {
    let transcript = emptyTranscript({ maxEntries: 12, maxCharacters: 65_536 });
    let streamed = 0;
    for (const each of events) {
      const stored = JSON.parse(JSON.stringify(transcript));
      transcript = reduceTranscript(deepFreeze(transcript), deepFreeze(each));
      streamed += each.payload.delta?.length ?? 0;
      const sum = (of) => transcript.entries.reduce((total, entry) => total + of(entry), 0);

      expect(reduceTranscript(stored, each)).toStrictEqual(transcript);
      expect(transcript.entries.length).toBeLessThanOrEqual(12);
      expect(transcript.size).toBeLessThanOrEqual(65_536);
      expect(transcript.size).toBe(sum(({ size }) => size));
      expect(sum(({ text = '' }) => text.length) + transcript.dropped.characters).toBe(streamed);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test("the built code imports only its own files, and names none of Node's globals", () => {
  const folder = new URL('../../dist/transcript/', import.meta.url);
  const files = readdirSync(folder).filter((name) => name.endsWith('.js'));
  const code = files.map((name) => readFileSync(new URL(name, folder), 'utf8')).join('\n');
  const imports = [...code.matchAll(/\b(?:from|import)\s*['"]([^'"]+)['"]/g)].map(([, specifier]) => specifier);

  expect(imports).toContain('./reduce.js');
  expect(imports.filter((specifier) => !files.includes(specifier.replace('./', '')))).toEqual([]);
  expect(code).not.toMatch(/\b(process|Buffer|require|global|setImmediate|Date)\b|import\(/);
});

import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { announce, ask, diff, openPlayer, revise, text } from './frames.js';
import { open, select } from './helpers.js';

const write = { title: 'Write', kind: 'edit', locations: [{ path: 'a.txt' }] };
const completed = revise({ status: 'completed' });
const bypasses = ({ warnings }) =>
  warnings.filter(({ code }) => code === 'policy_bypassed').map(({ message }) => message);

test.each(['deny', 'read-only', 'edits', () => 'allow'])(
  'an edit that was never asked about is reported under %s',
  async (permissions) => {
    const play = await openPlayer({ permissions });
    const result = await play(announce(write), completed);
    expect([result.outcome, bypasses(result)]).toEqual(['completed', [expect.stringMatching(/"Write".*a\.txt/)]]);
  },
);

test.each([
  ['it names no path', [announce({ kind: 'edit' }), completed]],
  ['it deletes', [announce({ ...write, kind: 'delete' }), completed]],
  ['it lies outside the workspace', [announce({ kind: 'edit', locations: [{ path: '/elsewhere/x' }] }), completed]],
  [
    'only a replaced diff shows it',
    [announce({ content: [diff('/elsewhere/x')] }), revise({ status: 'completed', content: [text('Done')] })],
  ],
  ['it was denied', [ask({ ...write, locations: [{ path: '.git/config' }] }), completed]],
  [
    'it reuses the ID of an approved one',
    [ask(write), completed, announce({ ...write, locations: [{ path: 'b.txt' }] }), completed],
  ],
])('an edit is reported when %s', async (_case, frames) => {
  const play = await openPlayer({ permissions: 'edits' });
  expect(bypasses(await play(...frames))).toHaveLength(1);
});

test.each([
  ['it was approved', [ask(write), completed]],
  ['it was approved under another ID', [announce(write), ask({ ...write, toolCallId: 'request' }), completed]],
  ['it is announced again after it has ended', [ask(write), completed, announce(write), completed]],
  ['it failed', [announce(write), revise({ status: 'failed' })]],
  ['it only reads', [announce({ ...write, kind: 'read' }), completed]],
])('nothing is reported when %s', async (_case, frames) => {
  const play = await openPlayer({ permissions: 'edits' });
  expect(bypasses(await play(...frames))).toEqual([]);
});

test.each([
  ['.claude/plans/a.md', 0],
  ['.claude/settings.json', 1],
  ['.claude/CLAUDE.md', 1],
  ['.claude/agents/plans/a.md', 1],
  ['other/.claude/a.md', 1],
  ['other/.git/hooks/pre-commit', 1],
])("of edits outside, only notes in an agent's folder under HOME go unreported: ~/%s", async (name, count) => {
  const path = join(homedir(), name);
  const play = await openPlayer({ permissions: 'edits' });
  expect(bypasses(await play(announce({ kind: 'edit', locations: [{ path }] }), completed))).toHaveLength(count);
});

test("a known agent's turn is also canceled, unless everything is allowed", async () => {
  const edit = { tool: { title: 'Write', diff: { path: 'a.txt', newText: '' } } };
  const configOptions = [select('mode', 'read-only', ['read-only'])];
  const held = await open({ configOptions, turns: [[edit, { hang: 'until-cancel' }]] }, { like: 'codex' });
  const result = await held.session.prompt('Go').result;
  expect([result.outcome, bypasses(result)]).toEqual(['canceled', [expect.stringContaining('canceled')]]);

  const free = await open([edit], { like: 'codex', permissions: 'all' });
  expect(await free.session.prompt('Go').result).toMatchObject({ outcome: 'completed', warnings: [] });
});

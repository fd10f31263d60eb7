import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { contentsOf, folderWith, sh } from '../changes/tracked.js';
import { agentFrom, writeFiles } from '../session/helpers.js';
import { agentFlags, KEYS, machine } from './command.js';

const SCHEMA = '{"type":"object","properties":{"note":{"type":"string","minLength":2}},"required":["note"]}';
const NO_AGENT = ['--command', 'no-such-agent'];
const saying = (...texts: string[]) => agentFlags({ turns: texts.map((say) => [{ say }]) });

function withSchema(flags: string[], schema = SCHEMA) {
  const { run, cwd } = machine();
  writeFiles(cwd, { 'schema.json': schema });
  return run(['run', ...flags, '--output-schema', 'schema.json', 'Go']);
}

describe('--output-schema', () => {
  test('stdout has only the checked value, which is safe for a terminal and exact', async () => {
    const value = { note: 'a\x1b[2J\x7f\x9b\u202e\u2028\r\n\\u0007 \ud83d 😀' };
    const answer = `Here:\n\`\`\`json\n${JSON.stringify(value, null, 2)}\n\`\`\``;
    const { status, stdout, stderr } = await withSchema(saying('{"note":"x"}', answer));
    expect([status, JSON.parse(stdout)]).toEqual([0, value]);
    expect(stdout).toMatch(/^[ -~😀]+\n$/u);
    expect(stderr).toContain('Here:');
    expect(stderr).not.toContain('\x9b');
  });

  test('with no value, stdout is empty and stderr says why', async () => {
    const { status, stdout, stderr } = await withSchema([...saying('{"note":5}'), '--format=quiet']);
    expect([status, stdout]).toEqual([1, '']);
    expect(stderr).toMatch(/\nThe answer does not fit: .*#\/note.*\[output_invalid\]\n$/s);
  });

  test('the schema may be saved as editors do, and the JSON format has the value in its last line', async () => {
    const saved = '\uFEFF// The answer\r\n{\r\n  "enum": [null, 7,], /* or */\r\n}\r\n\r\n';
    expect((await withSchema(saying('null'), saved)).stdout).toBe('null\n');
    const { lines } = await withSchema([...saying('"7"', '7'), '--format=json'], saved);
    expect(lines().at(-1)).toMatchObject({ exitCode: 0, output: 7 });
  });

  test.each([
    ['type: object', 'not JSON'],
    ['[]', 'not a JSON object'],
    ['{"$ref":"other.json"}', 'other.json is not inside it'],
    [`{"name":"verdict","schema":${SCHEMA}}`, 'any value would fit'],
  ])('%s is bad usage, before the agent is looked for', async (schema, words) => {
    const { status, stdout, stderr } = await withSchema(NO_AGENT, schema);
    expect([status, stdout, stderr]).toEqual([2, '', expect.stringContaining(words)]);
  });
});

describe('--patch', () => {
  const working = (script: string, ending = 'done') =>
    agentFlags(
      agentFrom(
        (script: string, ending: string) => async (turn) => {
          process.getBuiltinModule('node:child_process').execSync(script, { cwd: turn.cwd });
          await (ending === 'crash' ? turn.crash({}) : turn.say('Done'));
        },
        script,
        ending,
      ),
    );
  async function patching(flags: string[], file = 'out.patch') {
    const { run, cwd } = machine();
    writeFiles(cwd, { 'a.txt': 'one\n', [file]: 'An earlier patch' });
    const { status, lines } = await run(['run', ...flags, '--format=json', '--patch', file, 'Go']);
    return { status, last: lines().at(-1), cwd, file: join(cwd, file) };
  }

  test.each([
    ['done', 0],
    ['crash', 4],
  ])('it turns the start into the end, and is not part of itself (%s)', async (ending, exitCode) => {
    const { status, last, file } = await patching(working(`printf 'é\\r\\n' >> a.txt; printf '\\0' > b`, ending));
    expect([status, last.changes.map(({ path }) => path)]).toEqual([exitCode, ['a.txt', 'b']]);
    const copy = folderWith({ 'a.txt': 'one\n' });
    sh(copy, `git apply ${file}`);
    expect(contentsOf(copy)).toEqual(contentsOf(folderWith({ 'a.txt': 'one\né\r\n', b: '\0' })));
  });

  test('it is empty if nothing changed', async () => {
    const { status, file } = await patching(saying('Nothing'));
    expect([status, readFileSync(file, 'utf8')]).toEqual([0, '']);
  });

  test.each([
    ['is too large', () => working('head -c 17000000 /dev/zero > big; echo own > out.patch'), 1, 'patch_not_written'],
    ['never began', () => NO_AGENT, 127, expect.any(String)],
  ])('no file is left if it %s', async (_name, flags, exitCode, code) => {
    const { last, file } = await patching(flags());
    expect([last, existsSync(file)]).toMatchObject([{ exitCode, error: { code } }, false]);
  });

  test.each([
    ['ln -s "$OTHER/x.patch" out/x.patch', 0],
    ['rmdir out; ln -s "$OTHER" out', 1],
  ])('it is never written through a link that the agent made: %s', async (script, exitCode) => {
    const other = folderWith({ 'x.patch': 'Mine' });
    const { status } = await patching(working(`OTHER=${other}; ${script}`), 'out/x.patch');
    expect([status, readFileSync(join(other, 'x.patch'), 'utf8')]).toEqual([exitCode, 'Mine']);
  });

  test('a prompt that was not sent gives only its own error', async () => {
    const { stderr } = await machine().run(['run', ...saying('Hi'), '--attach', 'gone', '--patch', 'p', 'Go']);
    expect(stderr.match(/\[\w+\]/g)).toEqual(['[attachment_unusable]']);
  });

  test.each(['-', '.', 'gone/x.patch'])('the path %s is bad usage', async (path) => {
    expect((await machine().run(['run', ...NO_AGENT, '--patch', path, 'Go'])).status).toBe(2);
  });
});

describe('budgets', () => {
  const cost = { update: { sessionUpdate: 'usage_update', used: 1, size: 9, cost: { amount: 0.6, currency: 'USD' } } };
  const tokens = [{ say: 'Done' }, { respond: { stopReason: 'end_turn', usage: { totalTokens: 11 } } }];

  test.each([
    ['--budget-tool-calls=0', [{ tool: { title: 'One' } }, { hang: 'until-cancel' }], 'canceled', 'toolCalls'],
    ['--budget-usd=.5', [cost, { hang: 'until-cancel' }], 'canceled', 'costUsd'],
    ['--budget-tokens=10', tokens, 'completed', 'tokens'],
  ])('passing %s exits 1', async (flag, turn, outcome, budgetExceeded) => {
    const { lines } = await machine().run(['run', ...agentFlags(turn), '--format=json', flag, 'Go']);
    expect(lines().at(-1)).toMatchObject({ exitCode: 1, outcome, budgetExceeded, error: { code: 'budget_exceeded' } });
  });

  test('a budget that cannot be measured is warned of, even in the quiet format', async () => {
    const flags = ['--format=quiet', '--budget-tokens=11', '--budget-usd=1'];
    const { status, stderr } = await machine().run(['run', ...agentFlags(tokens), ...flags, 'Go']);
    expect([status, stderr]).toEqual([0, expect.stringMatching(/\nWarning: .*reports no cost\.\n$/)]);
  });

  test.each(['--budget-tokens=1,000', '--budget-tool-calls=', '--budget-usd=0'])('%s is bad usage', async (flag) => {
    expect((await machine().run(['run', ...NO_AGENT, flag, 'Go'])).status).toBe(2);
  });

  test('passing one ends a chat', async () => {
    const terminal = machine().inTerminal('chat', ...agentFlags(tokens), '--budget-tokens=10');
    await terminal.after('› ', `Go${KEYS.enter}`);
    await terminal.after('more than --budget-tokens allows');
    expect(await terminal.status).toBe(1);
  });
});

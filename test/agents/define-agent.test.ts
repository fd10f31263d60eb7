import { openSession } from 'acp-host';
import { defineAgent, findKnownAgent } from 'acp-host/agents';
import { afterEach, expect, test, vi } from 'vitest';
import { agentFrom, open, select } from '../session/helpers.js';

afterEach(() => void vi.unstubAllEnvs());

const mode = { id: 'mode', value: 'careful', safeValues: ['careful'] };
const configOptions = [select('mode', 'bold', ['bold', 'careful'])];

test('a defined agent is started with its variables, arguments, files and asking mode', async () => {
  vi.stubEnv('MINE_KEY', 'k');
  const program = agentFrom((configOptions) => {
    const { MINE_KEY, MINE_COLOR, MINE_RULES } = process.env;
    const rules = process.getBuiltinModule('fs').readFileSync(MINE_RULES, 'utf8');
    return { configOptions, turns: [[{ say: [MINE_KEY, MINE_COLOR, rules, process.argv[2]].join() }]] };
  }, configOptions);
  const agent = defineAgent({
    name: 'Mine',
    ...program,
    variables: { prefixes: ['MINE_'] },
    defaultEnv: { MINE_COLOR: 'no' },
    asking: {
      kind: 'asks',
      settings: [mode],
      args: ['--ask'],
      env: ({ writeFile }) => ({ MINE_RULES: writeFile('rules', 'ask always') }),
    },
  });
  await using session = await openSession({ agent });

  expect(await session.prompt('Go').result).toMatchObject({ text: 'k,no,ask always,--ask', warnings: [] });
  expect([session.binding.agent, (await session.listSettings())[0].value]).toEqual(['Mine', 'careful']);
});

test("an unverified asking mode is applied, with a warning under any policy but 'all'", async () => {
  const like = defineAgent({ name: 'mine', command: 'mine', asking: { kind: 'unverified', settings: [mode] } });
  const script = { configOptions, turns: [[{ say: 'Hi' }]] };
  const held = await open(script, { like });
  expect((await held.session.prompt('Go').result).warnings).toMatchObject([{ code: 'policy_may_not_hold' }]);
  expect(await held.session.listSettings()).toMatchObject([{ value: 'careful' }]);

  const free = await open(script, { like, permissions: 'all' });
  expect((await free.session.prompt('Go').result).warnings).toEqual([]);
  expect(defineAgent({ name: 'mine', command: 'mine' }).asking.kind).toBe('unverified');
});

test('a defined agent that never asks is refused, and a missing one says how to install it', async () => {
  const agent = defineAgent({
    name: 'a',
    command: 'no-such',
    install: 'get a',
    asking: { kind: 'never', reason: 'No.' },
  });
  await expect(open([], { like: agent })).rejects.toMatchObject({ code: 'agent_cannot_ask' });
  await expect(openSession({ agent, permissions: 'all' })).rejects.toThrow('Install it: get a');
});

test.each([async () => ({ ASK: '1' }), () => undefined, ({ writeFile }) => ({ RULES: writeFile('a/b', '') })])(
  'rules that would not arrive are refused: %s',
  async (env) => {
    const agent = defineAgent({ name: 'mine', command: process.execPath, asking: { kind: 'asks', env } });
    await expect(openSession({ agent })).rejects.toMatchObject({ code: 'invalid_options' });
  },
);

test("'edits' protects a defined agent's settings", async () => {
  const like = defineAgent({ name: 'mine', command: 'mine', settingsPaths: ['.Mine'] });
  const script = ['.Mine/rules', 'a.txt'].map((path) => ({ ask: { title: path, diff: { path, newText: '' } } }));
  const { session } = await open(script, { like, permissions: 'edits' });
  expect((await session.prompt('Go').result).denials).toMatchObject([{ title: '.Mine/rules' }]);
});

test('a known agent can be the base of a definition', () => {
  const fork = defineAgent({ ...findKnownAgent('qwen'), name: 'fork', command: 'fork' });
  expect(fork).toMatchObject({ name: 'fork', args: ['--acp'], asking: { kind: 'asks' } });
});

test.each([
  [{ name: 'two words' }, 'name'],
  [{ command: undefined }, 'command'],
  [{ settingsPaths: ['a/b'] }, 'settingsPaths.0'],
  [{ asking: { kind: 'sometimes' } }, 'asking.kind'],
  [{ asking: { kind: 'asks', settings: [{ ...mode, safeValues: [] }] } }, 'one of safeValues'],
  [{ dialect: { classify() {} } }, '"classify"'],
  [{ argv: [] }, '"argv"'],
])('the definition %j is refused', (fields, words) => {
  expect(() => defineAgent({ name: 'mine', command: 'mine', ...fields })).toThrow(
    expect.objectContaining({ code: 'invalid_options', message: expect.stringContaining(words) }),
  );
});

import { defineAgent, findKnownAgent, knownAgents } from 'acp-host/agents';
import { expect, test } from 'vitest';
import { agentFrom, open, select } from './helpers.js';

const MODES = 'https://agentclientprotocol.com/protocol/session-modes';
const CLAUDE = '@agentclientprotocol/claude-agent-acp';
const script = (name: string, version: string, mode = 'default') => ({
  initialize: { agentInfo: { name, version } },
  configOptions: [select('mode', mode, [mode]), select('allow_all', 'off', ['off'])],
  turns: [[{ say: 'Hi' }]],
});
const warningsOf = async ({ session }) => (await session.prompt('Go').result).warnings.map(({ code }) => code);

test.each([
  ['claude', '@zed-industries/claude-agent-acp', '0.21.0', 'default'],
  ['claude', CLAUDE, 'v0.9.0', 'default'],
  ['copilot', 'Copilot', '1.0.82', `${MODES}#agent`],
  ['codex', '@agentclientprotocol/codex-acp', '1.13.1', 'read-only'],
])('%s, as %s %s, is refused unless everything is allowed', async (like, name, version, mode) => {
  const agent = agentFrom((given) => given, script(name, version, mode));
  await expect(open(agent, { like })).rejects.toMatchObject({
    code: 'agent_cannot_ask',
    message: expect.stringContaining(findKnownAgent(like).install),
  });
  expect(await warningsOf(await open(agent, { like, permissions: 'all' }))).toEqual([]);
});

test.each([
  [CLAUDE, '0.22.0', []],
  [CLAUDE, '0.117.1', []],
  [CLAUDE, 'nightly', ['policy_may_not_hold']],
  [CLAUDE, '', ['policy_may_not_hold']],
  ['a-fork', '0.1.0', ['policy_may_not_hold']],
  ['a-fork', '9.0.0', ['policy_may_not_hold']],
])('like claude, %s at version "%s" gives the warnings %j', async (name, version, codes) => {
  expect(await warningsOf(await open(script(name, version), { like: 'claude' }))).toEqual(codes);
});

test('a fork that confirms the rules gets no warning, whatever its own version', async () => {
  const asking = { kind: 'asks', oldestVersion: '2.0', reportedNames: ['mine'], confirm: () => true } as const;
  const like = defineAgent({ name: 'mine', command: 'mine', asking });

  expect(await warningsOf(await open(script('a-fork', '0.1.0'), { like }))).toEqual([]);
  await expect(open(script('mine', '1.10.0'), { like })).rejects.toMatchObject({ code: 'agent_cannot_ask' });
});

test("Grok's version is read from its own field", async () => {
  const grok = (agentVersion: string) => ({ initialize: { agentInfo: null, _meta: { agentVersion } } });

  expect((await open(grok('1.0.41'), { like: 'grok', permissions: 'all' })).session.agent.version).toBe('1.0.41');
  await expect(open(grok('0.1.0'), { like: 'grok' })).rejects.toThrow('npm install -g @xai-official/grok');
});

test('every known agent that asks has an oldest version', () => {
  const lacking = knownAgents.filter(({ asking }) => asking.kind === 'asks' && !asking.oldestVersion);
  expect(lacking.map(({ name }) => name)).toEqual([]);
});

test("Copilot's switches are removed, since some versions read any value as on", async () => {
  const agent = agentFrom(
    (given) => ({ ...given, turns: [[{ say: Object.keys(process.env).join() }]] }),
    script('Copilot', '1.0.102', `${MODES}#agent`),
  );
  const env = { COPILOT_ALLOW_ALL: 'true', COPILOT_ASSISTED_APPROVAL: 'true', COPILOT_MODEL: 'm1' };
  const { session } = await open(agent, { like: 'copilot', env });

  expect((await session.prompt('Go').result).text.match(/COPILOT_\w+/g)).toEqual(['COPILOT_MODEL']);
});

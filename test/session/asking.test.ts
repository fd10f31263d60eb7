import { defineAgent } from 'acp-host/agents';
import { expect, test } from 'vitest';
import { agentFrom, open, select } from './helpers.js';

const codex = (version: string) => ({
  initialize: { agentInfo: { name: 'codex-acp', version } },
  configOptions: [select('mode', 'read-only', ['read-only'])],
});
const withoutVariables = ({ command, args }) => ({ command: 'env', args: ['-i', command, ...args] });
const warningsOf = async ({ session }) => (await session.prompt('Go').result).warnings;

test.each(['1.7.0', '1.9.2', '1.13.1'])('Codex %s is refused, unless everything is allowed', async (version) => {
  await expect(open(codex(version), { like: 'codex' })).rejects.toMatchObject({
    code: 'agent_cannot_ask',
    message: expect.stringContaining('npm install -g @agentclientprotocol/codex-acp'),
  });
  await open(codex(version), { like: 'codex', permissions: 'all' });
});

test.each(['1.6.2', '2.0.0'])('Codex %s is accepted', async (version) => {
  expect((await open(codex(version), { like: 'codex' })).session.agent.version).toBe(version);
});

test('an agent of your own can name its failing versions', async () => {
  const define = (from, through) =>
    defineAgent({ name: 'mine', command: 'mine', asking: { kind: 'asks', failingVersions: [{ from, through }] } });

  await expect(open(codex('3.10.0'), { like: define('3.9', '3.11') })).rejects.toThrow('act without asking');
  expect(() => define('3.11', '3.9')).toThrow('no later than');
});

test('OpenCode is refused if its modes show that the rules did not arrive', async () => {
  const agent = agentFrom(() => {
    const { description } = JSON.parse(process.env.OPENCODE_CONFIG_CONTENT ?? '{}').agent?.build ?? {};
    const options = [{ value: 'build', name: 'build', description }];
    return {
      configOptions: [{ id: 'mode', name: 'Mode', type: 'select', currentValue: 'build', options }],
      turns: [[{ say: 'Hi' }]],
    };
  });

  expect(await warningsOf(await open(agent, { like: 'opencode' }))).toEqual([]);
  await expect(open(withoutVariables(agent), { like: 'opencode' })).rejects.toMatchObject({
    code: 'agent_cannot_ask',
    message: expect.stringContaining('did not reach it'),
  });
});

test('a wrapper gets a warning if nothing confirms that the rules arrived', async () => {
  const agent = agentFrom(
    (configOptions) => ({ configOptions, turns: [[{ say: 'Hi' }]] }),
    [select('mode', 'default', ['default'])],
  );
  expect(await warningsOf(await open(agent, { like: 'qwen' }))).toMatchObject([{ code: 'policy_may_not_hold' }]);
});

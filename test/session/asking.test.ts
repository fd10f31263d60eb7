import { expect, test } from 'vitest';
import { agentFrom, open, select } from './helpers.js';

const withoutVariables = ({ command, args }) => ({ command: 'env', args: ['-i', command, ...args] });
const warningsOf = async ({ session }) => (await session.prompt('Go').result).warnings;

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
    (configOptions) => ({
      initialize: { agentInfo: { name: 'qwen-code', version: '0.24.4' } },
      configOptions,
      turns: [[{ say: 'Hi' }]],
    }),
    [select('mode', 'default', ['default'])],
  );
  expect(await warningsOf(await open(agent, { like: 'qwen' }))).toMatchObject([{ code: 'policy_may_not_hold' }]);
});

import { afterEach, expect, test, vi } from 'vitest';
import { agentFrom, open } from './helpers.js';

afterEach(() => void vi.unstubAllEnvs());

const SECRETS = ['AWS_SECRET_ACCESS_KEY', 'GOOGLE_APPLICATION_CREDENTIALS', 'AZURE_CLIENT_SECRET'];

/** Which of `names`, all set for the host, the agent gets. */
async function inherited(names: string[], options) {
  for (const name of names) vi.stubEnv(name, '1');
  const agent = agentFrom(() => (turn) => turn.say(JSON.stringify(process.env)));
  const { session } = await open(agent, { permissions: 'all', ...options });
  const env = JSON.parse((await session.prompt('Go').result).text);
  return names.filter((name) => name in env);
}

test.each([
  ['claude', 'CLAUDE_CODE_USE_BEDROCK', SECRETS[0]],
  ['claude', 'CLAUDE_CODE_USE_VERTEX', SECRETS[1]],
  ['claude', 'CLAUDE_CODE_USE_FOUNDRY', SECRETS[2]],
  ['opencode', 'GOOGLE_VERTEX_PROJECT', SECRETS[1]],
])("%s with %s gets that cloud's credentials and no other's", async (like, cloudSwitch, secret) => {
  expect(await inherited([cloudSwitch, ...SECRETS], { like })).toEqual([cloudSwitch, secret]);
});

test('a switch that is off brings the profile and the region, but no credentials', async () => {
  const options = { like: 'claude', env: { CLAUDE_CODE_USE_BEDROCK: '0' } };
  expect(await inherited(['AWS_PROFILE', 'AWS_REGION', ...SECRETS], options)).toEqual(['AWS_PROFILE', 'AWS_REGION']);
});

test("any agent gets the opt-outs, and nothing through another agent's switch", async () => {
  const optOuts = ['DO_NOT_TRACK', 'DISABLE_TELEMETRY', 'NEXT_TELEMETRY_DISABLED', 'DOTNET_CLI_TELEMETRY_OPTOUT'];
  expect(await inherited([...optOuts, 'CLAUDE_CODE_USE_BEDROCK', ...SECRETS], {})).toEqual(optOuts);
});

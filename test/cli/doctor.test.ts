import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { select } from '../session/helpers.js';
import { agentFlags, machine } from './command.js';

const fixture = (...args: string[]) =>
  agentFlags({
    command: process.execPath,
    args: [fileURLToPath(new URL('fixtures/doctor-agent.mjs', import.meta.url)), ...args],
  });

const needsSignIn = (authMethods: object[]) =>
  agentFlags({ initialize: { authMethods }, handlers: { 'session/new': [{ fail: { code: -32000 } }] } });

async function examine(...flags: string[]) {
  const { status, lines } = await machine().run(['doctor', '--format', 'json', ...flags]);
  const [report] = lines();
  return { status, report, found: Object.fromEntries(report.checks.map((check) => [check.name, check.status])) };
}

test('without --live it reports on the agent, and sends no prompt', async () => {
  const script = {
    initialize: { agentInfo: { name: 'some', version: '4.5' } },
    configOptions: [select('model', 'small', ['small'])],
    turns: [[{ crash: {} }]],
  };
  const { status, stdout } = await machine().run(['doctor', ...agentFlags(script)]);
  expect([status, stdout]).toEqual([
    0,
    expect.stringMatching(/some 4\.5.*no resume.*not a known agent.*model=small.*no process is left/s),
  ]);
});

test.each([
  ['@agentclientprotocol/claude-agent-acp', '0.22.0', 0, { permissions: 'ok' }],
  ['@agentclientprotocol/claude-agent-acp', '0.21.0', 1, { permissions: 'failed' }],
  ['@agentclientprotocol/claude-agent-acp', 'nightly', 0, { permissions: 'skipped' }],
  ['a-fork', '1.0.0', 0, { permissions: 'skipped' }],
])('it judges %s %s as a session does', async (name, version, status, found) => {
  const script = {
    initialize: { agentInfo: { name, version } },
    configOptions: [select('mode', 'default', ['default'])],
  };
  expect(await examine(...agentFlags(script), '--like', 'claude')).toMatchObject({ status, found });
});

test('--live proves a turn, an MCP tool, a cancel, a resume and the shutdown', async () => {
  const { status, report, found } = await examine('--live', ...fixture());
  expect([status, report]).toMatchObject([0, { ok: true, agent: { version: '1.2.3' } }]);
  for (const name of ['turn', 'mcp-configured', 'mcp-listed', 'mcp-called', 'cancel', 'resume', 'shutdown'])
    expect([name, found[name]]).toEqual([name, 'ok']);
});

test('a server that is accepted and never listed is told apart', async () => {
  const { status, found } = await examine('--live', ...fixture('deaf'));
  expect([status, found]).toMatchObject([
    1,
    { 'mcp-configured': 'ok', 'mcp-listed': 'failed', 'mcp-called': 'failed' },
  ]);
});

test.each([
  [['--command', 'no-such-agent'], 127, 'agents list'],
  [needsSignIn([{ id: 'stored', name: 'Stored' }]), 3, 'acp-host login'],
  [needsSignIn([]), 3, 'Sign in with its own program'],
])('a failure comes with its exit code and a remedy (%#)', async (flags, exitCode, remedy) => {
  const { status, report } = await examine(...flags);
  expect([status, report.ok, report.checks.at(-1)]).toMatchObject([
    exitCode,
    false,
    { status: 'failed', remedy: expect.stringContaining(remedy) },
  ]);
});

test('it lists what it had to tolerate', async () => {
  const raw = 'Starting up\n{"jsonrpc":"2.0","id":"reload","result":{}}\n';
  const { status, report } = await examine(...agentFlags({ handlers: { 'session/new': [{ raw }] } }));
  expect([status, report.checks.filter(({ name }) => name === 'protocol')]).toMatchObject([
    0,
    [
      { status: 'tolerated', detail: expect.stringContaining('belongs on stderr') },
      { status: 'tolerated', detail: expect.stringContaining('a request that is not open') },
    ],
  ]);
});

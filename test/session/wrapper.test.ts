import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineTool, localTerminals, openSession, overSsh, workspaceFiles } from 'acp-host';
import { scriptedAgentCommand } from 'acp-host/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';

/** A wrapper that runs the script here, whatever it is asked to run, and keeps what it was asked. */
async function open(script: unknown, options: object = {}) {
  const launches = [];
  const via = (launch) => {
    launches.push(launch);
    return scriptedAgentCommand(script);
  };
  const session = await openSession({
    agent: { command: 'only-there', args: ['--acp'] },
    cwd: '/only/there/',
    via,
    permissions: 'all',
    ...options,
  });
  onTestFinished(() => session.close());
  return { session, launches };
}

test("via gets the launch with only the named variables, and a port that leads to the host's tools", async () => {
  vi.stubEnv('OPENAI_API_KEY', 'host');
  onTestFinished(() => void vi.unstubAllEnvs());
  const run = vi.fn(() => 'pong');
  const { session, launches } = await open(
    { initialize: { agentCapabilities: { mcpCapabilities: { http: true } } }, turns: [[{ mcp: { name: 'ping' } }]] },
    {
      agent: 'codex',
      env: { NAMED: '1', REMOVED: undefined },
      tools: { ping: defineTool({ description: 'Pings.', run }) },
    },
  );
  await session.prompt('Go').result;
  expect(launches).toEqual([
    { command: 'codex-acp', args: [], env: { NAMED: '1' }, cwd: '/only/there', ports: [expect.any(Number)] },
  ]);
  expect([run.mock.calls.length, session.binding.version, session.binding.location]).toEqual([1, 2, 'wrapper']);
  await session.close();
  await expect(fetch(`http://127.0.0.1:${launches[0].ports[0]}/mcp`)).rejects.toThrow();
});

test("rules that a wrapper drops or cannot carry are refused, and this machine's settings are not read", async () => {
  const cwd = temporaryFolder();
  writeFileSync(join(cwd, 'opencode.json'), 'not JSON');
  for (const agent of ['opencode', 'qwen'])
    await expect(open([], { agent, cwd, permissions: 'deny' })).rejects.toMatchObject({ code: 'agent_cannot_ask' });
});

test("'edits' judges paths as text, and says so once", async () => {
  const cwd = temporaryFolder();
  symlinkSync('/elsewhere', join(cwd, 'link'));
  const paths = ['a.txt', 'link/a.txt', '/elsewhere/a.txt', '.git/config', 'link/../a.txt'];
  const { session } = await open(
    paths.map((path) => ({ ask: { title: 'Edit', kind: 'edit', input: { path } } })),
    { cwd, permissions: 'edits' },
  );
  const { denials, warnings } = await session.prompt('Go').result;
  expect(denials.flatMap(({ paths }) => paths)).toEqual(['/elsewhere/a.txt', '.git/config', 'a.txt']);
  expect(warnings.filter(({ code }) => code === 'links_unresolved')).toHaveLength(1);
});

test.each([
  [{ cwd: undefined }, 'needs cwd'],
  [{ cwd: 'relative' }, 'needs cwd'],
  [{ sandbox: true }, 'sandbox cannot'],
  [{ descendants: 'leave' }, 'descendants cannot'],
  [{ env: process.env }, 'never travels'],
  [{ host: workspaceFiles() }, 'behind your wrapper'],
  [{ host: localTerminals() }, 'behind your wrapper'],
  [{ via: () => ({ program: 'docker' }) }, 'result of via'],
])('what cannot work there is refused (%#)', async (options, words) => {
  await expect(open([], options)).rejects.toMatchObject({
    code: 'invalid_options',
    message: expect.stringContaining(words),
  });
});

test('a prompt that needs the files is refused, and data in memory is attached', async () => {
  const { session } = await open([{ say: 'Done' }]);
  expect(() => session.prompt('Go', { trackChanges: true })).toThrow('trackChanges cannot be used');
  await expect(session.prompt('Go', { attachments: ['/etc/hosts'] }).result).rejects.toMatchObject({
    code: 'attachment_unusable',
  });
  expect((await session.prompt('Go', { attachments: [{ name: 'a', data: Buffer.from('a') }] }).result).text).toBe(
    'Done',
  );
});

test.each(['-oProxyCommand=id', 'box -v', 'user@-oX', '$(id)@box', 'user:secret@box', 'box:22', ''])(
  'the destination %j is refused',
  (destination) => {
    expect(() => overSsh(destination)).toThrow('An SSH destination is');
  },
);

test.each(['box', 'dev@box.example', 'a@b.example@box', 'ssh://dev@box:2222', 'dev@::1', 'ssh://[::1]:22'])(
  'the destination %j is taken',
  (destination) => {
    expect(overSsh(destination)).toBeTypeOf('function');
  },
);

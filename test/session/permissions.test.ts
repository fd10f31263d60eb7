import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { openSession } from 'acp-host';
import { parseAgentEvent } from 'acp-host/protocol';
import { expect, test, vi } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { open, select, writeFiles } from './helpers.js';

const KINDS = ['read', 'search', 'edit', 'delete', 'move', 'execute', 'fetch', 'switch_mode', 'other'];
const option = (optionId: string, kind: string) => ({ optionId, name: optionId, kind });

test.each([
  [undefined, []],
  ['read-only', ['read', 'search']],
  ['edits', ['read', 'search', 'edit']],
  ['all', KINDS],
])('the preset %s approves %j', async (permissions, approved) => {
  const { session, answers } = await open(
    KINDS.map((kind) => ({ ask: { title: kind, kind, locations: ['a.txt'] } })),
    { permissions },
  );
  const { denials } = await session.prompt('Go').result;

  expect(answers()).toEqual(KINDS.map((kind) => (approved.includes(kind) ? 'allow' : 'reject')));
  expect(denials).toEqual(
    KINDS.filter((kind) => !approved.includes(kind)).map((kind) =>
      expect.objectContaining({ title: kind, toolKind: kind, paths: ['a.txt'] }),
    ),
  );
});

test('the edits preset approves only paths that really are ordinary files of the workspace', async () => {
  const cwd = writeFiles(temporaryFolder(), { 'src/a.ts': '', '.git/config': '' });
  const outside = writeFiles(temporaryFolder(), { 'deep/file': '' });
  const links = { out: join(outside, 'deep'), dangling: join(outside, 'new'), git: '.git', inner: 'src', loop: 'loop' };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(cwd, name));
  symlinkSync('config/codex', join(cwd, '.codex'));
  const allowed = [
    'src/a.ts',
    'new/folder/b.ts',
    'inner/a.ts',
    `${cwd}/src/../c.ts`,
    '..dots',
    '.gitignore',
    'config/codex.md',
  ];
  const denied = [
    ...['../x', '/etc/passwd', `${cwd}-twin/x`, '.', '~/.bashrc', 'file:///etc/passwd'],
    ...['out/file', 'dangling', 'out/../x', 'loop', 'git/config'],
    ...['.git/hooks/pre-commit', 'sub/.git/config', '.GIT/config', '.claude/settings.json', 'opencode.json'],
    ...[
      'config/codex/config.toml',
      ' /etc/passwd',
      '.mcp.json ',
      'app/.acp-host.json',
      '\\.git/config',
      '.mcp.j\u017fon',
      '.g\u200cit/config',
    ],
  ];
  const edit = (title: string, rest: object) => ({ ask: { title, kind: 'edit', ...rest } });
  const script = [
    ...[...allowed, ...denied].map((path) => edit(path, { input: { file_path: path } })),
    edit('copied away', { locations: ['src/a.ts'], input: { destination: '/tmp/x' } }),
    edit('no path', {}),
    edit('one of two', { locations: ['src/a.ts'], diff: { path: '/etc/passwd', newText: '' } }),
    edit('renamed away', { locations: ['src/a.ts'], input: { changes: [{ move_path: '/tmp/x' }] } }),
  ];
  const { session } = await open(script, { permissions: 'edits', cwd });

  const { denials } = await session.prompt('Go').result;
  expect(denials.map(({ title }) => title)).toEqual([
    ...denied,
    'copied away',
    'no path',
    'one of two',
    'renamed away',
  ]);
});

test('a preset never picks "always", nor one of several ways to allow', async () => {
  const { session, answers } = await open(
    [
      { ask: { title: 'a', options: [option('always', 'allow_always'), option('once', 'allow_once')] } },
      {
        ask: {
          title: 'b',
          options: [option('red', 'allow_once'), option('blue', 'allow_once'), option('no', 'reject_once')],
        },
      },
      { ask: { title: 'c', options: [option('red', 'allow_once'), option('blue', 'allow_once')] } },
    ],
    { permissions: 'all' },
  );
  const { warnings } = await session.prompt('Go').result;
  expect(answers()).toEqual(['once', 'no', 'cancelled']);
  expect(warnings.map(({ code }) => code)).toEqual(['approval_ambiguous', 'approval_ambiguous']);
});

test('a function can choose an option or lean on a preset, and any mistake of its own denies', async () => {
  const permissions = vi
    .fn()
    .mockImplementationOnce((request) => request.options[1])
    .mockImplementationOnce(async (_request, { allowedBy }) => ((await allowedBy('read-only')) ? 'allow' : 'deny'))
    .mockReturnValueOnce(true)
    .mockRejectedValueOnce(new Error('No database'));
  const { session, answers } = await open(
    [
      { ask: { title: 'a', options: [option('red', 'allow_once'), option('blue', 'allow_once')] } },
      ...['b', 'c', 'd'].map((title) => ({ ask: { title, kind: 'read' } })),
    ],
    { permissions },
  );
  const { warnings } = await session.prompt('Go').result;
  expect(answers()).toEqual(['blue', 'allow', 'reject', 'reject']);
  expect(warnings.slice(1)).toMatchObject([
    { code: 'policy_failed', message: expect.stringContaining("'allow', 'deny'") },
    { code: 'policy_failed', message: expect.stringContaining('No database') },
  ]);
});

test('output flows while a function decides, and its signal ends with the request', async () => {
  const agent = async (turn) => {
    const asked = turn.ask({ title: 'Slow' });
    await turn.say('Meanwhile');
    await asked;
  };
  let signal: AbortSignal;
  const permissions = (_request, context) => {
    signal = context.signal;
    return new Promise((resolve) => signal.addEventListener('abort', () => resolve('allow')));
  };
  const { session, answers } = await open(agent, { permissions });
  const turn = session.prompt('Go');
  for await (const event of turn) {
    if (event.type !== 'content.delta') continue;
    expect(signal.aborted).toBe(false);
    await turn.cancel();
  }
  expect([signal.aborted, answers(), (await turn.result).denials]).toEqual([true, ['cancelled'], []]);
});

const codexLike = {
  initialize: { agentInfo: { name: 'codex-acp', version: '2.13.0' } },
  configOptions: [select('mode', 'agent', ['read-only', 'agent'])],
  turns: [[{ say: 'Hi' }]],
};

test('a known agent is put into its asking mode, unless everything is allowed', async () => {
  const asking = await open(codexLike, { like: 'codex' });
  expect(await asking.session.listSettings()).toMatchObject([{ name: 'mode', value: 'read-only' }]);
  expect((await asking.session.prompt('Go').result).warnings).toEqual([]);
  await expect(asking.session.configure({ config: { MODE: 'the agent' } })).rejects.toMatchObject({
    code: 'asking_mode_conflict',
  });

  const free = await open(codexLike, { like: 'codex', permissions: 'all' });
  expect(await free.session.listSettings()).toMatchObject([{ value: 'agent' }]);
});

test('an agent that leaves its asking mode is put back before the next prompt', async () => {
  const leave = { update: { sessionUpdate: 'config_option_update', configOptions: codexLike.configOptions } };
  const { session, methods } = await open({ ...codexLike, turns: [[leave, { say: 'Hi' }]] }, { like: 'codex' });
  await session.prompt('Go').result;
  expect((await session.prompt('Go').result).warnings).toMatchObject([{ code: 'asking_mode_restored' }]);
  expect(methods().slice(-2)).toEqual(['session/set_config_option', 'session/prompt']);
});

test('an agent that cannot be made to ask is refused', async () => {
  const never = openSession({ agent: { command: process.execPath, like: 'pi' }, permissions: 'edits' });
  await expect(never).rejects.toMatchObject({ code: 'agent_cannot_ask', message: expect.stringContaining('"all"') });
  await expect(open([], { like: 'codex' })).rejects.toMatchObject({ code: 'agent_cannot_ask' });
  await expect(open(codexLike, { like: 'codex', config: { mode: 'agent' } })).rejects.toMatchObject({
    code: 'asking_mode_conflict',
  });
});

test('the events say how each approval was answered, between the wait for it and what follows', async () => {
  const { session } = await open(
    [
      { ask: { title: 'a', kind: 'read' } },
      { ask: { title: 'b', kind: 'execute' } },
      { ask: { title: 'c', kind: 'execute', options: [option('yes', 'allow_once')] } },
    ],
    { permissions: 'read-only' },
  );
  const seen = [];
  for await (const event of session.prompt('Go')) {
    if (/^request|state_changed/.test(event.type)) seen.push(parseAgentEvent(event).payload);
  }

  const answers = [
    { decision: 'approved', optionId: 'allow' },
    { decision: 'denied', optionId: 'reject' },
    { decision: 'denied' },
  ];
  expect(seen).toEqual(
    answers.flatMap((answer, index) => {
      const { requestId } = seen[index * 4].request;
      return [
        seen[index * 4],
        { state: 'waiting_for_request', requestId },
        { requestId, ...answer },
        { state: 'running' },
      ];
    }),
  );
});

test("a function's signal aborts at the deadline, although nobody is reading on", async () => {
  let aborted: Promise<unknown>;
  const { session } = await open([{ ask: { title: 'Slow' } }], {
    permissions: (_request, { signal }) => {
      aborted = once(signal, 'abort');
      return aborted.then(() => 'allow');
    },
  });
  const turn = session.prompt('Go', { timeoutMs: 300 });
  for await (const { type } of turn) if (type === 'request.opened') await aborted;
  expect(await turn.result).toMatchObject({ outcome: 'expired', denials: [] });
});

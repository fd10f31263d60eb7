import { expect, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { announce, ask, diff, openPlayer, revise } from './frames.js';
import { open } from './helpers.js';

const command = 'git status';
const allowCommands = ['npm test', command];
const run = (rawInput: unknown, more = {}) => ask({ title: 'Run it', kind: 'execute', rawInput, ...more });

test.each(['deny', 'read-only', 'edits'])(
  '%s approves a listed command, as each agent words it',
  async (permissions) => {
    const cwd = temporaryFolder();
    const play = await openPlayer({ permissions, allowCommands, cwd });
    const calls = [
      [run({ command })],
      [run({ commands: [command] })],
      [run({ command, cwd, description: 'Look', timeout: 5000, is_background: false, env: null })],
      [announce({ kind: 'execute', rawInput: { cwd } }), revise({ rawInput: { command, cwd } }), run({ command })],
    ];
    for (const frames of calls) expect((await play(...frames)).answers, JSON.stringify(frames)).toEqual(['allow']);
  },
);

test('anything more, less or other than the listed command is denied', async () => {
  const cwd = temporaryFolder();
  const play = await openPlayer({ permissions: 'edits', allowCommands, cwd });
  const texts = ['git', 'git status -s', 'git status; rm a', 'git status\nrm a', 'A=1 git status', 'git status…'];
  const calls = [
    ...[...texts, ' git status', 'Git status'].map((text) => [run({ command: text }, { title: command })]),
    [run({ commands: [command, 'npm test'] })],
    [run({ command, cmd: 'rm a' })],
    [run({ command, after: { command: 'rm a' } })],
    [run({ command, args: ['--help'] })],
    [run({ description: command }, { title: command })],
    ...['/tmp', 'sub', `${cwd}/link/..`, ['.']].map((folder) => [run({ command, workdir: folder })]),
    [run({ command, env: { GIT_DIR: '/tmp' } })],
    [run({ command, dangerouslyDisableSandbox: true })],
    [run({ command }, { kind: 'other' })],
    [run({ command }, { content: [diff('a.txt')] })],
    [run({ command }, { content: [{ type: 'diff' }] })],
    [announce({ kind: 'execute', rawInput: { command: 'git status && rm a' } }), run({ command })],
    [announce({ kind: 'execute', rawInput: { command, workdir: '/tmp' } }), run({ command })],
    [announce({ kind: 'delete' }), run({ command })],
  ];
  for (const frames of calls) expect((await play(...frames)).answers, JSON.stringify(frames)).toEqual(['reject']);
});

test('a title is never enough, and a warning says so', async () => {
  const play = await openPlayer({ allowCommands });
  expect(await play(ask({ title: command, kind: 'execute' }))).toMatchObject({
    answers: ['reject'],
    warnings: expect.arrayContaining([expect.objectContaining({ code: 'command_unconfirmed' })]),
  });
});

test("an MCP tool's argument is no command", async () => {
  const identifyMcpTool = () => ({ serverName: 'remote', toolName: 'run' });
  const like = { name: 'mine', command: 'mine', asking: { kind: 'asks' }, dialect: { identifyMcpTool } };
  const play = await openPlayer({ allowCommands, like });
  expect((await play(run({ command }))).answers).toEqual(['reject']);
});

test('a function still decides, and allowedBy knows the list', async () => {
  const seen = [];
  const play = await openPlayer({
    allowCommands,
    async permissions(_request, { allowedBy }) {
      seen.push(await allowedBy('deny'));
      return 'deny';
    },
  });
  expect((await play(run({ command }))).answers).toEqual(['reject']);
  await play(run({ command: 'ls' }));
  expect(seen).toEqual([true, false]);
});

test('the answer covers one run, even where "always" is offered first', async () => {
  const options = [
    { optionId: 'always', name: 'Always', kind: 'allow_always' },
    { optionId: 'once', name: 'Once', kind: 'allow_once' },
  ];
  const turns = [[{ ask: { title: 'Run', kind: 'execute', input: { command }, options } }]];
  const { session, answers } = await open({ turns }, { allowCommands });
  await session.prompt('Go').result;
  expect(answers()).toEqual(['once']);
});

test.each([[['']], ['git status'], [[/git/]]])('the list %j is refused', async (list) => {
  await expect(open({}, { allowCommands: list })).rejects.toMatchObject({ code: 'invalid_options' });
});

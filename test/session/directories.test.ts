import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { workspaceFiles } from 'acp-host';
import { findKnownAgent } from 'acp-host/agents';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { ask, diff, openPlayer } from './frames.js';
import { agentFrom, open, writeFiles } from './helpers.js';
import { connect } from './mcp-client.js';

const agentCapabilities = { sessionCapabilities: { additionalDirectories: {} }, mcpCapabilities: { http: true } };
const TAKES_THEM = { initialize: { agentCapabilities } };

function folders() {
  const root = writeFiles(temporaryFolder(), { 'app/a': '', 'my lib/.claude/a': '', 'other/.git/config': '' });
  return { root, cwd: join(root, 'app'), lib: join(root, 'my lib') };
}

test("the agent gets each real path once, and the host's files reach them", async () => {
  const { root, cwd, lib } = folders();
  symlinkSync(lib, join(root, 'alias'));
  const turns = [[{ request: 'fs/write_text_file', params: { path: join(lib, 'b'), content: 'Written' } }]];
  const additionalDirectories = ['../alias', lib, '.'];
  const { session, sent } = await open(
    { ...TAKES_THEM, turns },
    { cwd, additionalDirectories, host: workspaceFiles() },
  );
  await session.prompt('Go').result;

  expect(sent.find(({ method }) => method === 'session/new').params.additionalDirectories).toEqual([lib]);
  expect(readFileSync(join(lib, 'b'), 'utf8')).toBe('Written');
});

test("'edits' covers their ordinary files, and no more", async () => {
  const { root, cwd, lib } = folders();
  symlinkSync(join(root, 'other'), join(lib, 'escape'));
  symlinkSync('../settings.json', join(lib, '.claude/settings.json'));
  const additionalDirectories = [lib, '../other/.git'];
  const play = await openPlayer({ permissions: 'edits', cwd, additionalDirectories }, TAKES_THEM);
  const answerTo = async (path: string) =>
    (await play(ask({ title: `Write ${path}`, kind: 'edit', content: [diff(path)] }))).answers[0];

  for (const path of [`${lib}/new/b.ts`, '../my lib/b.ts', 'b.ts']) expect(await answerTo(path), path).toBe('allow');
  const refused = ['.git/config', '.claude/a', 'settings.json', 'escape/b', '../b', '../my lib2/b'];
  for (const path of [...refused.map((name) => `${lib}/${name}`), '../other/.git/config'])
    expect(await answerTo(path), path).toBe('reject');
});

test('a missing folder, a folder that a flag would split, and an agent with no way are refused', async () => {
  const { root, cwd, lib } = folders();
  mkdirSync(join(root, 'a,b'));
  await expect(open(TAKES_THEM, { cwd, additionalDirectories: ['gone'] })).rejects.toMatchObject({
    code: 'folder_not_found',
  });
  const gemini = { command: process.execPath };
  await expect(open(gemini, { like: 'gemini', cwd, additionalDirectories: ['../a,b'] })).rejects.toThrow('comma');
  await expect(open({}, { like: 'gemini', permissions: 'all', additionalDirectories: [lib] })).rejects.toMatchObject({
    code: 'feature_unsupported',
    message: expect.stringMatching(/"gemini" cannot take additional directories.*your own connection/),
  });
});

test("OpenCode may enter them, but for what the user's rules deny", () => {
  const external_directory = { '*': 'deny', '/lib/*': 'ask', '*/secret/*': 'deny' };
  const env = { OPENCODE_CONFIG_CONTENT: JSON.stringify({ permission: { external_directory } }) };
  const launch = { args: [], env, cwd: temporaryFolder(), writeFile: (name: string) => name };
  const changes = findKnownAgent('opencode').additionalDirectories.apply(['/lib', '/closed'], launch);
  const { permission } = JSON.parse(changes.env.OPENCODE_CONFIG_CONTENT).agent.build;
  expect(Object.entries(permission['external_directory*'])).toEqual([
    ['/lib/*', 'allow'],
    ['*/secret/*', 'deny'],
  ]);
});

test('a delegate gets the folders and the allowed commands, and only instructions of its own', async () => {
  const { cwd, lib } = folders();
  const agent = agentFrom(
    (script: object, path: string) => {
      let folders: string[];
      const play = async (turn) => {
        const edit = await turn.ask({ title: 'Edit', diff: { path, newText: '' } });
        const run = await turn.ask({ title: 'Run', kind: 'execute', input: { command: 'make' } });
        await turn.say(JSON.stringify({ folders, edit, run, prompt: turn.text }));
      };
      const note = ({ params }) => {
        folders = params.additionalDirectories;
      };
      return { ...script, turns: [play], handlers: { 'session/new': note } };
    },
    TAKES_THEM,
    join(lib, 'b'),
  );
  const { sent } = await open(TAKES_THEM, {
    cwd,
    permissions: 'edits',
    additionalDirectories: ['../my lib'],
    allowCommands: ['make'],
    instructions: 'You lead.',
    delegates: [{ agent, name: 'helper', instructions: 'You help.' }],
  });
  const { call } = await connect(sent);
  const { taskId } = JSON.parse(await call('delegate_task', { operationId: '1', target: 'helper', prompt: 'Work' }));
  const report = JSON.parse(JSON.parse(await call('task_status', { taskId, waitMs: 20_000 })).result.text);

  expect(report).toEqual({
    folders: [lib],
    edit: 'approved',
    run: 'approved',
    prompt: expect.stringContaining('You help.'),
  });
  expect(report.prompt).not.toContain('You lead.');
});

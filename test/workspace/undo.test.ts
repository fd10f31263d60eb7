import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { WorkspaceError } from 'acp-host';
import { expect, onTestFinished, test, vi } from 'vitest';
import { COMMIT, folderWith, sh } from '../changes/tracked.js';
import { agentFrom } from '../session/helpers.js';
import { treeOf, workingIn } from './working-session.js';

const LINES = '1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n';
const read = (cwd: string, name: string) => readFileSync(join(cwd, name), 'utf8');

test('undo brings back a deleted file, skips a turn that changed nothing, and can be redone', async () => {
  const cwd = folderWith({ notes: 'never committed\n' });
  const { run, workspace } = await workingIn(cwd);
  await expect(workspace.undo()).rejects.toMatchObject({ code: 'nothing_to_undo' });
  await run('rm notes');
  await run(':');
  const expected = { changes: [{ path: 'notes', changeKind: 'created' }], warnings: [] };
  expect(await workspace.undo({ dryRun: true })).toMatchObject(expected);
  expect(treeOf(cwd)).toEqual({});
  expect(await workspace.undo()).toMatchObject(expected);
  expect(read(cwd, 'notes')).toBe('never committed\n');
  expect((await workspace.redo()).changes).toEqual([{ path: 'notes', changeKind: 'deleted' }]);
  await workspace.undo();
  await run('echo x > other');
  await expect(workspace.redo()).rejects.toMatchObject({ code: 'nothing_to_redo' });
});

test("the user's edits and an untracked turn are neither in the diff nor undone", async () => {
  const cwd = folderWith({ a: LINES });
  const { run, workspace } = await workingIn(cwd);
  await run('sed -i s/^1$/first/ a');
  sh(cwd, 'sed -i s/^6$/mine/ a; echo mine > own');
  expect((await run('echo x > untracked', { trackChanges: false })).changes).toBeUndefined();
  await run('sed -i s/^12$/second/ a');
  const { changes, patch } = await workspace.diff();
  expect(changes).toEqual([{ path: 'a', changeKind: 'modified' }]);
  expect(patch.match(/^\+\w+/gm)).toEqual(['+first', '+second']);
  expect((await workspace.undo()).warnings).toEqual([]);
  expect((await workspace.undo()).warnings).toMatchObject([{ code: 'changes_incomplete' }]);
  expect(read(cwd, 'a')).toBe(LINES.replace('6', 'mine'));
  expect(Object.keys(treeOf(cwd)).sort()).toEqual(['a', 'own', 'untracked']);
});

test('a conflict touches nothing, and the turn can be undone once it is gone', async () => {
  const cwd = folderWith({ a: 'old\n', b: 'old\n' });
  const { run, workspace } = await workingIn(cwd);
  await run('echo agent | tee a b');
  sh(cwd, 'echo mine > b');
  const error = await workspace.undo().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(WorkspaceError);
  expect(error).toMatchObject({ code: 'workspace_conflict', paths: ['b'] });
  expect([read(cwd, 'a'), read(cwd, 'b')]).toEqual(['agent\n', 'mine\n']);
  sh(cwd, 'echo old > b');
  expect((await workspace.undo()).changes).toEqual([{ path: 'a', changeKind: 'modified' }]);
});

test('undo is refused during a turn and after the closing, and a prompt waits for it', async () => {
  const cwd = folderWith({ a: 'old\n' });
  const { run, start, session, workspace } = await workingIn(cwd);
  const turn = start('echo new > a');
  await expect(workspace.undo()).rejects.toMatchObject({ code: 'turn_in_progress' });
  await turn.result;
  const [, { changes }] = await Promise.all([workspace.undo(), run('cp a b')]);
  expect([changes, read(cwd, 'b')]).toEqual([[{ path: 'b', changeKind: 'created' }], 'old\n']);
  await session.close();
  await expect(workspace.undo()).rejects.toMatchObject({ code: 'session_closed' });
});

test('the next prompt that is no slash command tells the agent, once', async () => {
  const { run, workspace, lastPrompt } = await workingIn(folderWith({}));
  await run('echo x > made.txt');
  await workspace.undo();
  await run(':', { text: '/compact' });
  expect(lastPrompt()).toBe('/compact');
  await run(':');
  expect(lastPrompt()).toMatch(/undid.*"made.txt".*Go$/s);
  await workspace.redo();
  await workspace.undo();
  await run(':');
  expect(lastPrompt()).toBe('Go');
});

test('undo says that the turn moved HEAD, and leaves the commit', async () => {
  const cwd = folderWith({ a: 'old\n' });
  sh(cwd, COMMIT);
  const { run, workspace } = await workingIn(cwd);
  await run(`echo new > a; ${COMMIT}`);
  await run('echo x > b; git pack-refs --all');
  await run('echo x > c');
  await run('git checkout -qb other');
  expect((await workspace.undo()).warnings).toMatchObject([{ code: 'head_moved' }]);
  expect((await workspace.undo()).warnings).toEqual([]);
  expect((await workspace.undo()).warnings).toMatchObject([{ code: 'head_moved' }]);
  expect([read(cwd, 'a'), sh(cwd, 'git show HEAD:a')]).toEqual(['old\n', 'new\n']);
});

test('what the host writes before it reads the ending is not counted', async () => {
  const cwd = folderWith({});
  const { start, workspace } = await workingIn(cwd);
  const turn = start('echo x > agent');
  await vi.waitFor(() => workspace.undo({ dryRun: true }), { timeout: 20_000 });
  sh(cwd, 'echo x > host');
  expect((await turn.result).changes).toEqual([{ path: 'agent', changeKind: 'created' }]);
});

test('a canceled turn can be undone', async () => {
  const cwd = folderWith({ a: 'old\n' });
  const { run, workspace } = await workingIn(cwd);
  const stop = new AbortController();
  const work = () => {
    sh(cwd, 'rm a');
    stop.abort();
  };
  expect((await run(work, { signal: stop.signal })).changes).toHaveLength(1);
  await workspace.undo();
  expect(read(cwd, 'a')).toBe('old\n');
});

test('past the cap the oldest turns go, and the diff is still whole', async () => {
  const cwd = folderWith({});
  const { run, workspace } = await workingIn(cwd, { trackChanges: { maxBytes: 100_000 } });
  await run('echo x > first');
  for (let turn = 0; turn < 4; turn++) await run(() => writeFileSync(join(cwd, 'data'), randomBytes(60_000)));
  expect((await workspace.diff()).changes.map(({ path }) => path)).toEqual(['data', 'first']);
  await workspace.undo();
  await expect(workspace.undo()).rejects.toMatchObject({ code: 'undo_dropped' });
  expect(existsSync(join(cwd, 'first'))).toBe(true);
});

test("the copies of the folder's present files do not count against the cap", async () => {
  const cwd = folderWith({ a: '0\n', data: 'x'.repeat(200_000) });
  const { run, workspace } = await workingIn(cwd, { trackChanges: { maxBytes: 100_000 } });
  for (const turn of [1, 2, 3]) await run(`echo ${turn} > a`);
  for (let turn = 0; turn < 3; turn++) await workspace.undo();
  expect(read(cwd, 'a')).toBe('0\n');
});

test('undo does not delete the only copy of an ignored file that the turn moved', async () => {
  const cwd = folderWith({});
  sh(cwd, 'mkdir app; cd app; echo .env > .gitignore; echo key > .env; echo code > main');
  const madeAtMs = Date.now();
  const { run, workspace } = await workingIn(cwd);
  // The file system's clock must have moved on, or the files would seem as new as the turn.
  await vi.waitUntil(() => Date.now() > madeAtMs + 100);
  const { patch } = await run('mv app web; echo more >> web/main; echo x > web/new');
  expect(patch).not.toContain('key');
  await workspace.undo();
  expect([read(cwd, 'web/.env'), read(cwd, 'app/main')]).toEqual(['key\n', 'code\n']);
  expect(sh(cwd, 'ls -A web')).toBe('.env\n');
  await workspace.redo();
  expect(read(cwd, 'web/main')).toBe('code\nmore\n');

  await run('mv web/.env shown');
  const { warnings } = await workspace.undo();
  expect(read(cwd, 'shown')).toBe('key\n');
  expect(warnings).toMatchObject([{ code: 'changes_incomplete', message: expect.stringContaining('"shown"') }]);
});

test('a private folder that undo makes again is private', async () => {
  const cwd = folderWith({ 'keys/inner/one': '1' });
  sh(cwd, 'chmod 700 keys; chmod 750 keys/inner');
  const { run, workspace } = await workingIn(cwd);
  await run('rm -r keys');
  await workspace.undo();
  expect(['keys', 'keys/inner'].map((path) => statSync(join(cwd, path)).mode & 0o777)).toEqual([0o700, 0o750]);
});

test('a patch with a part for each side of an edit by the user applies to the start', async () => {
  const start = { a: LINES, gone: 'x\n' };
  const [cwd, copy] = [folderWith(start), folderWith(start)];
  const { run, workspace } = await workingIn(cwd);
  await run('sed -i s/^1$/first/ a; mv gone moved; cp a b');
  sh(cwd, 'sed -i s/^6$/mine/ a b');
  await run('sed -i s/^12$/second/ a b');
  writeFileSync(join(copy, 'patch'), (await workspace.diff()).patch);
  sh(copy, 'git apply patch; rm patch');
  sh(cwd, 'sed -i s/^mine$/6/ a b');
  expect(sh(copy, 'tail -n +1 *')).toBe(sh(cwd, 'tail -n +1 *'));
});

test('a file that was too large to keep is named, and nothing is undone', async () => {
  const cwd = folderWith({ a: 'old\n' });
  sh(cwd, 'truncate -s 3G huge');
  const { run, workspace } = await workingIn(cwd);
  await run('rm huge; echo new > a');
  await expect(workspace.undo()).rejects.toMatchObject({ code: 'workspace_content_missing', paths: ['huge'] });
  expect(read(cwd, 'a')).toBe('new\n');
});

test('with optional tracking, a turn does not wait for a folder that is slow to record', async () => {
  const programs = folderWith({ git: '#!/bin/sh\nexec /bin/sleep 600\n' });
  sh(programs, 'chmod +x git');
  vi.stubEnv('PATH', programs);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { run, session } = await workingIn(folderWith({}), { trackChanges: { optional: true } });
  const { outcome, changes } = await run(() => {});
  expect([outcome, changes]).toEqual(['completed', undefined]);
  await session.close();
});

test('with a remote agent, the option and undo are refused', async () => {
  const options = { agent: agentFrom(() => ({ turns: [[]] })), via: ({ command, args }) => ({ command, args }) };
  const refusal = { code: 'invalid_options', message: expect.stringContaining('cannot be used with this agent') };
  await expect(workingIn(folderWith({}), options)).rejects.toMatchObject(refusal);
  const { workspace } = await workingIn(folderWith({}), { ...options, trackChanges: false });
  await expect(workspace.undo()).rejects.toMatchObject(refusal);
});

import fs, { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { expect, onTestFinished, test, vi } from 'vitest';
import { sh } from '../changes/tracked.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { COMMIT_ALL, copyOf, listOf, projectMadeBy, REPOSITORY } from './copied-project.js';
import { treeOf } from './working-session.js';

const NUMBERS = `${REPOSITORY}; seq 9 > a; seq 5 > b; ${COMMIT_ALL}`;
const gitFolderOf = (project: string) => treeOf(join(project, '.git'));

/** Old enough for the index to vouch for its files. */
async function settled(script: string): Promise<string> {
  const project = projectMadeBy(script);
  const madeAt = Date.now();
  await expect.poll(() => Date.now() - madeAt).toBeGreaterThan(60);
  sh(project, 'rm -f .git/index; git add -A');
  return project;
}

test('apply merges with what the user edited and committed, again after more work, and after an undo', async () => {
  const copy = await copyOf(projectMadeBy(NUMBERS));
  const { agent, user, layout } = copy;
  expect(await copy.way.hasPendingChanges()).toBe(false);
  agent('sed -i s/1/one/ a; rm b; mkdir new; echo c > new/c');
  user(`sed -i s/9/nine/ a; ${COMMIT_ALL}; sed -i s/5/five/ a`);
  const git = gitFolderOf(layout.project);
  expect(await copy.way.hasPendingChanges()).toBe(true);
  expect(listOf(await copy.way.apply())).toEqual(['modified a', 'deleted b', 'created new/c']);
  expect(user('xargs < a')).toBe('one 2 3 4 five 6 7 8 nine\n');
  expect(gitFolderOf(layout.project)).toEqual(git);
  expect(await copy.way.hasPendingChanges()).toBe(false);

  await copy.reopen();
  agent('sed -i s/one/uno/ a');
  expect((await copy.way.diff()).patch).toContain('-one\n+uno');
  await copy.way.apply();
  expect(user('head -1 a')).toBe('uno\n');
  agent('git checkout -q .; rm -r new');
  await copy.way.apply();
  expect(user('xargs < a; ls')).toBe('1 2 3 4 five 6 7 8 nine\na\nb\n');
});

test('the base copies no clean file, and outlasts the loss of both git folders', async () => {
  const copy = await copyOf(await settled(NUMBERS));
  expect(readdirSync(join(copy.layout.folder, 'base/copies'))).toEqual([]);
  copy.agent('rm -rf .git; sed -i s/1/one/ a');
  copy.user('rm -rf .git; sed -i s/9/nine/ a');
  await copy.reopen();
  expect(listOf(await copy.way.apply())).toEqual(['modified a']);
  expect(copy.user('xargs < a')).toBe('one 2 3 4 5 6 7 8 nine\n');
});

test('an edit that the user stages during the copying is not taken for the base', async () => {
  const copy = await copyOf(await settled(NUMBERS), { between: 'sed -i s/9/X/ a; sleep 0.1; git add a' });
  copy.agent('sed -i s/1/one/ a');
  await copy.way.apply();
  expect(copy.user('xargs < a')).toBe('one 2 3 4 5 6 7 8 X\n');
});

test('a conflict touches nothing, and what is excluded stays pending', async () => {
  const { way, agent, user, layout } = await copyOf(projectMadeBy('seq 9 > a'));
  agent('sed -i s/1/one/ a; echo b > b');
  user('sed -i s/1/uno/ a');
  const before = treeOf(layout.project);
  await expect(way.apply()).rejects.toMatchObject({ code: 'workspace_conflict', paths: ['a'] });
  expect(treeOf(layout.project)).toEqual(before);
  expect(listOf(await way.apply({ exclude: ['./a'] }))).toEqual(['created b']);
  expect(listOf(await way.diff())).toEqual(['modified a']);
  await expect(way.apply({ exclude: ['../a'] })).rejects.toMatchObject({ code: 'invalid_options' });
});

test.each([
  ['a protected name', 'mkdir -p x/.VSCode; echo 1 > x/.VSCode/tasks.json', 'x/.VSCode/tasks.json'],
  ['the target of a protected link', 'echo 2 > real/settings', 'real/settings'],
  ['a link on the way to that target', 'rm via; ln -s other via', 'via'],
  ['a link to a protected folder', 'ln -s .git/hooks notes', 'notes'],
  ['a link with a protected name', 'ln -s other .vscode', '.vscode'],
  ["the project's folder of hooks", 'rm -rf .git; mkdir hooks; echo 1 > hooks/pre-commit', 'hooks/pre-commit'],
])('%s is refused unless it is allowed', async (_, work, path) => {
  const links = 'mkdir .claude real other; echo 1 | tee real/settings other/settings; ln -s real via';
  const project = projectMadeBy(
    `${REPOSITORY}; git config core.hooksPath hooks; ${links}; ln -s ../via/settings .claude/s`,
  );
  const { way, agent } = await copyOf(project);
  agent(`${work}; echo 1 > plain`);
  const before = treeOf(project);
  await expect(way.apply()).rejects.toMatchObject({ code: 'workspace_protected', paths: [path] });
  await expect(way.commit({ branch: 'b', message: 'm' })).rejects.toMatchObject({ paths: [path] });
  expect(treeOf(project)).toEqual(before);
  expect((await way.apply({ allow: [path] })).changes).toHaveLength(2);
});

test('nothing of a git folder goes back, and no setuid bit', async () => {
  const { way, agent, user } = await copyOf(projectMadeBy(`${NUMBERS}; chmod 4755 a`));
  agent('echo x > .git/hooks/pre-commit; git init -q sub; echo 1 > sub/f; chmod 6755 sub/f; echo 10 >> a');
  expect(listOf(await way.apply({ allow: ['.git', 'sub'] }))).toEqual(['modified a', 'created sub/f']);
  expect(user('stat -c %a a sub/f; ls -A sub')).toBe('755\n755\nf\n');
});

test('large files go back, unless the user has touched the old one', async () => {
  const project = await settled(`${REPOSITORY}; truncate -s 17M old`);
  const { way, agent, user, layout } = await copyOf(project);
  agent('truncate -s 18M new; echo 1 >> old');
  expect(listOf(await way.apply())).toEqual(['created new', 'modified old']);
  expect(await way.hasPendingChanges()).toBe(false);
  agent('echo 2 >> new');
  await way.apply();
  expect(user(`cmp new ${layout.path}/new; cmp old ${layout.path}/old`)).toBe('');

  const second = await copyOf(project);
  second.agent('rm old');
  user('echo mine >> old');
  await expect(second.way.apply()).rejects.toMatchObject({ code: 'workspace_content_missing', paths: ['old'] });
});

test('two copies that are applied at once both arrive', async () => {
  const [project, state] = [projectMadeBy(NUMBERS), temporaryFolder()];
  const [one, other] = [await copyOf(project, { state }), await copyOf(project, { state })];
  one.agent('sed -i s/1/one/ a');
  other.agent('sed -i s/9/nine/ a');
  await Promise.all([one.way.apply(), other.way.apply()]);
  expect(one.user('xargs < a')).toBe('one 2 3 4 5 6 7 8 nine\n');
});

test.each(['rm -rf tree', 'mv tree moved; ln -s moved tree'])(
  'a copy that has gone deletes nothing: %s',
  async (loss) => {
    const { way, user, layout } = await copyOf(projectMadeBy(NUMBERS));
    sh(layout.folder, loss);
    await expect(way.apply()).rejects.toMatchObject({ code: 'changes_untrackable' });
    expect(user('ls')).toBe('a\nb\n');
  },
);

test('a folder of the copy that cannot be listed counts as pending, and stops an apply', async () => {
  const { way, agent, layout } = await copyOf(projectMadeBy('mkdir d; echo 1 > d/a'));
  agent('echo 2 > d/b');
  // Root may list any folder, so the refusal is played.
  const real = fs.readdirSync;
  const listing = vi.spyOn(fs, 'readdirSync').mockImplementation((path, options) => {
    if (path === `${layout.path}/d/`) throw Object.assign(new Error('Permission denied'), { code: 'EACCES' });
    return real(path, options);
  });
  syncBuiltinESMExports();
  onTestFinished(() => {
    listing.mockRestore();
    syncBuiltinESMExports();
  });
  expect(await way.hasPendingChanges()).toBe(true);
  await expect(way.apply()).rejects.toMatchObject({ code: 'workspace_content_missing', paths: ['d'] });
  expect(await way.apply({ exclude: ['d'] })).toEqual({ changes: [] });
});

test('a stored ledger and journal of version 1 are read', async () => {
  const copy = await copyOf(projectMadeBy('echo old > a'));
  const { folder, project } = copy.layout;
  copy.agent('echo new > b; chmod 644 b');
  const after = '{"kind":"file","mode":420,"id":"3e757656cf36eca53338e520d134963a44f793f8","isKept":true}';
  const ledger = `{"version":1,"originals":{},"applied":[{"path":"b","after":${after}}],"committed":[],"largeIds":{}}`;
  writeFileSync(join(folder, 'ledger.json'), ledger);
  const journal = join(folder, '../../applying/journals/acp-host-1');
  mkdirSync(journal, { recursive: true });
  writeFileSync(join(journal, 'receipt'), '');
  writeFileSync(
    join(journal, 'journal.json'),
    `{"version":1,"root":"${project}","staging":".acp-host-1","moves":[{"path":"a"}]}`,
  );
  copy.user('mkdir .acp-host-1; mv a .acp-host-1/old-0');
  await copy.reopen();
  expect(await copy.way.hasPendingChanges()).toBe(false);
  expect(copy.user('ls -A; cat a')).toBe('a\nold\n');
});

test('a stored base of version 1 is compared with the copy', async () => {
  const copy = await copyOf(projectMadeBy('echo old > a; chmod 644 a'));
  const { folder, path } = copy.layout;
  // The sample is of `/sample`, with the file `a`, and a rule that ignores `out`.
  const sample = readFileSync(join(import.meta.dirname, 'fixtures/base-v1.bin'));
  writeFileSync(join(folder, 'base/base'), serialize(movedTo(path, deserialize(sample))));
  copy.agent('echo new > a; echo 1 > out; echo out > .gitignore; chmod 644 .gitignore');
  await copy.reopen();
  expect(listOf(await copy.way.apply())).toEqual(['modified a']);
});

function movedTo(folder: string, value: unknown): unknown {
  const move = (inner: unknown) => movedTo(folder, inner);
  if (typeof value === 'string') return value.replace(/^\/sample/, folder);
  if (value instanceof Map) return new Map([...value].map(([key, inner]) => [move(key), move(inner)]));
  if (Array.isArray(value)) return value.map(move);
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, move(inner)]));
}

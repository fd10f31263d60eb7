import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sh } from '../changes/tracked.js';
import { connect } from '../session/mcp-client.js';
import { projectFrom, REPOSITORY } from './isolated-session.js';
import { treeOf } from './working-session.js';

const MEDDLE = `echo x >> a.txt; git add -A; git commit -qm agent; git branch side; git tag v1
  echo y >> a.txt; git stash -q; git stash clear; git config x.y z; git worktree prune; git gc -q --prune=now`;

test('the agent gets the folder as it is, and nothing that it does reaches the original', async () => {
  const { cwd, open } = projectFrom(`echo ignored > .gitignore; ${REPOSITORY}
    echo stashed >> a.txt; git stash -q; echo staged >> a.txt; git add a.txt; echo dirty >> a.txt
    mkdir ignored empty closed; echo 1 > ignored/i; echo 2 > closed/c; chmod 555 closed
    echo 3 > tool; chmod 750 tool; touch -t 200102030405 tool empty; echo 4 > "$(printf 'caf\\351')"`);
  const status = sh(cwd, 'git status --porcelain; git stash list');
  const before = treeOf(cwd);
  const { session, workspace, run } = await open();

  expect(treeOf(workspace.path)).toEqual(before);
  for (const name of ['tool', 'empty', 'closed']) {
    const [original, copy] = [cwd, workspace.path].map((folder) => lstatSync(join(folder, name)));
    expect(copy.mode).toBe(original.mode);
    expect(copy.mtimeMs).toBeCloseTo(original.mtimeMs, -1);
  }
  expect(await run('pwd; git status --porcelain; git stash list')).toBe(`${workspace.path}\n${status}`);
  expect((await session.prompt('echo new > new.txt').result).changes).toMatchObject([{ path: 'new.txt' }]);
  await run(`${MEDDLE}; echo more >> ignored/i`);
  await session.close();
  expect(treeOf(cwd)).toEqual(before);
});

const SUBMODULE = `git init -q ../lib; (cd ../lib; ${REPOSITORY}); ${REPOSITORY}; git submodule -q add ../lib lib; git commit -qm lib`;

test.for([
  ['a sub-folder', `mkdir sub; echo 1 > sub/a.txt; ${REPOSITORY}`, 'project/sub', '.'],
  ['a submodule', SUBMODULE, 'project', 'lib'],
  ['a project that is a submodule', SUBMODULE, 'project/lib', '.'],
  [
    'a submodule named by absolute paths',
    `${SUBMODULE}; echo "gitdir: $PWD/.git/modules/lib" > lib/.git; git -C lib config core.worktree "$PWD/lib"`,
    'project',
    'lib',
  ],
  ['a linked worktree', `${REPOSITORY}; git worktree add -q ../linked`, 'linked', '.'],
  [
    'a submodule of a linked worktree',
    `${SUBMODULE}; git worktree add -q ../linked; git -C ../linked submodule -q update --init`,
    'linked',
    'lib',
  ],
  [
    'a worktree of a bare repository',
    `${REPOSITORY}; git clone -q --bare . ../bare; git -C ../bare worktree add -q ../linked`,
    'linked',
    '.',
  ],
  ['a nested worktree', `echo inner > .gitignore; ${REPOSITORY}; git worktree add -q inner`, 'project', 'inner'],
  ['a worktree of another repository', `${SUBMODULE}; git -C ../lib worktree add -q "$PWD/other"`, 'project', 'other'],
  ['a .git that is a link', `${REPOSITORY}; mv .git ../real; ln -s ../real .git`, 'project', '.'],
  [
    'objects behind a link',
    `${REPOSITORY}; mv .git/objects ../objects; ln -s ../../objects .git/objects`,
    'project',
    '.',
  ],
])('git works in %s, on a history of its own', async ([, script, path, checkout]) => {
  const { base, cwd, open } = projectFrom(script, path);
  const outsideStore = () => Object.entries(treeOf(base)).filter(([name]) => !name.startsWith('state/'));
  const look = `cd ${checkout}; git log --format='%H %D'; git status --porcelain`;
  const expected = sh(cwd, look);
  const before = outsideStore();
  const { session, workspace, run } = await open();
  expect(await run(look)).toBe(expected);
  expect(await run(`cd ${checkout}; git rev-parse --show-toplevel --absolute-git-dir; git worktree list`)).not.toMatch(
    new RegExp(`${base}/(?!state)`),
  );
  await run(`cd ${checkout}; ${MEDDLE}`);
  await session.close();
  expect(outsideStore()).toEqual(before);
  expect(existsSync(workspace.path)).toBe(true);
});

test('a folder with no repository is copied, and git there finds none around the store', async () => {
  const { base, cwd, open } = projectFrom('echo one > a.txt; mkfifo pipe; git init -q ../state');
  const { workspace, run } = await open();
  expect(await run('ls; echo two > a.txt; git add -A')).toBe('a.txt\n');
  expect(existsSync(join(base, 'state/.git/index'))).toBe(false);
  await workspace.apply();
  expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('two\n');
});

test('a .git that names no git folder is copied as it is', async () => {
  const { open } = projectFrom(`${REPOSITORY}; mkdir up other ../keys; echo dummy > ../keys/key; touch HEAD
    echo 'gitdir: ..' > up/.git; echo 'gitdir: ../../keys' > other/.git`);
  expect(await (await open()).run('cat up/.git other/.git')).toBe('gitdir: ..\ngitdir: ../../keys\n');
});

test('links into the original lead into the copy, and other links lead where they did', async () => {
  const { cwd, open } = projectFrom(`${REPOSITORY}; echo shared > ../shared; ln -s project ../alias
    ln -s "$PWD/a.txt" absolute; ln -s ../project/a.txt around; ln -s "$PWD/../alias/a.txt" aliased
    ln -s "$PWD/missing" dangling; ln -s .. up; ln -s ../shared outside; ln -s loop loop`);
  const before = treeOf(cwd);
  const { run } = await open();
  const writes = 'for link in absolute around aliased up/project/a.txt dangling; do echo $link >> $link; done';
  expect(await run(`${writes}; cat a.txt missing outside | xargs`)).toBe(
    'one absolute around aliased up/project/a.txt dangling shared\n',
  );
  expect(treeOf(cwd)).toEqual(before);
});

test("no push reaches the original, and neither do git's variables", async () => {
  const { base, cwd, open, options } = projectFrom(
    `${REPOSITORY}; git worktree add -q ../linked; git remote add main "$PWD"; git remote add url "file://$PWD/.git"
    git remote add pushes /nowhere; git remote set-url --push pushes "$PWD/../linked"`,
    'linked',
  );
  const before = [treeOf(cwd), treeOf(join(base, 'project'))];
  const { run } = await open({ env: { ...options.env, GIT_DIR: join(base, 'project/.git') } });
  await run('for remote in main url pushes; do git push -q $remote HEAD:refs/heads/by-$remote; done');
  expect([treeOf(cwd), treeOf(join(base, 'project'))]).toEqual(before);
});

test('past the limit the opening fails and names the largest, which exclude leaves out', async () => {
  const { open, stored, cwd } = projectFrom(
    `${REPOSITORY}; mkdir data; dd if=/dev/null of=data/big bs=1048576 seek=11000`,
  );
  const hasReflinks = sh(cwd, 'cp --reflink=always a.txt ../trial && echo yes || true') !== '';
  if (!hasReflinks) {
    const error = await open().catch((failure) => failure);
    expect(error).toMatchObject({ code: 'workspace_too_large', message: expect.stringContaining('exclude') });
    expect(error.paths[0]).toBe('data');
    await expect.poll(stored).toEqual([]);
  }
  const seen = [];
  const { run } = await open({ isolate: { exclude: ['data/'], onProgress: (progress) => seen.push(progress) } });
  expect(await run('ls')).toBe('a.txt\n');
  expect(seen[0].files).toBe(0);
  expect(seen.at(-1)).toMatchObject({ files: seen[0].totalFiles, bytes: seen[0].totalBytes });
});

test('an opening that cannot be isolated is refused, and leaves no copy', async () => {
  const { base, cwd, open, options, stored } = projectFrom(REPOSITORY);
  const refusals = [
    [{ agent: { url: 'ws://127.0.0.1:1' } }, 'remote agent'],
    [{ via: () => ({}) }, 'remote agent'],
    [{ agent: { connect: () => ({}) } }, 'own connection'],
    [{ delegates: [{ agent: { connect: () => ({}) } }] }, 'own connection'],
    [{ env: { ...options.env, HOME: cwd } }, 'home folder'],
    [{ env: { XDG_STATE_HOME: join(cwd, 'state') } }, 'inside the project'],
    [{ additionalDirectories: [base] }, 'additional directory'],
    [{ isolate: { exclude: ['../elsewhere'] } }, 'isolate.exclude'],
    [{ isolate: { exclude: ['*.log'] } }, 'isolate.exclude'],
  ] as const;
  for (const [more, message] of refusals)
    await expect(open(more)).rejects.toMatchObject({
      code: 'invalid_options',
      message: expect.stringContaining(message),
    });
  await expect(open({ agent: { command: 'false' } })).rejects.toThrow();
  const stop = new AbortController();
  await expect(open({ signal: stop.signal, isolate: { onProgress: () => stop.abort() } })).rejects.toThrow(/abort/i);
  await expect.poll(stored).toEqual([]);
});

test.for(['edits', 'all'])('the preset %s denies a call that names the original', async (permissions) => {
  const { cwd, open } = projectFrom(REPOSITORY);
  const { session, workspace } = await open({ permissions });
  const answerTo = async (kind: string, input: object) =>
    (await session.prompt(JSON.stringify({ title: 'Act', kind, input })).result).text;
  expect(await answerTo('edit', { path: join(cwd, 'a.txt') })).toBe('denied');
  expect(await answerTo('execute', { command: `cd ${cwd} && touch b` })).toBe('denied');
  expect(await answerTo('read', { path: join(cwd, 'a.txt') })).toBe('approved');
  expect(await answerTo('edit', { path: join(workspace.path, 'a.txt'), content: cwd })).toBe('approved');
});

test('a delegate and exec work in the same copy', async () => {
  const { cwd, open, options } = projectFrom(REPOSITORY);
  const sent = [];
  const { session, workspace } = await open({
    delegates: [{ agent: options.agent, name: 'helper' }],
    onDiagnostic: (seen) => seen.kind === 'frame' && seen.from === 'client' && sent.push(JSON.parse(seen.text)),
  });
  const { call } = await connect(sent);
  const { taskId } = JSON.parse(await call('delegate_task', { operationId: 'a', target: 'helper', prompt: 'pwd > b' }));
  await call('task_status', { taskId, waitMs: 20_000 });
  expect((await session.exec('cat b')).output).toBe(`${workspace.path}\n`);
  expect(existsSync(join(cwd, 'b'))).toBe(false);
});

test('work in a project that its repository ignores is kept', async () => {
  const { cwd, open } = projectFrom(
    `echo scratch > .gitignore; ${REPOSITORY}; mkdir -p scratch/app`,
    'project/scratch/app',
  );
  const { session, workspace, run } = await open();
  await run('echo new > b.txt');
  await session.close();
  await workspace.apply();
  expect(readFileSync(join(cwd, 'b.txt'), 'utf8')).toBe('new\n');
});

test('an attachment from the project is the file of the copy', async () => {
  const { cwd, open } = projectFrom(REPOSITORY);
  const { session, workspace } = await open();
  const { text } = await session.prompt('Show', { attachments: [join(cwd, 'a.txt')] }).result;
  expect(text).toContain(join(workspace.path, 'a.txt'));
});

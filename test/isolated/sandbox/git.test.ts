import { existsSync, readFileSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { writeFiles } from '../../session/helpers.js';
import { codes, createLab, SECRET } from './lab.js';

const HOUSEKEEPING = 'git worktree prune && git reflog expire --expire=now --all && git gc -q --prune=now';

function createRepository(files = {}) {
  const lab = createLab();
  writeFiles(lab.home, { '.gitconfig': '[user]\nname = A\nemail = a@example.invalid\n' });
  writeFiles(lab.cwd, files);
  lab.makeRepository();
  return lab;
}

/** Adds a worktree with a commit that only its HEAD names, and a staged file. Returns a check that both are there. */
function addBusyWorktree(lab, repository, tree) {
  lab.git(repository, 'worktree', 'add', '-q', '--detach', tree);
  lab.git(tree, 'commit', '-q', '--allow-empty', '-m', 'Detached');
  writeFiles(tree, { staged: tree });
  lab.git(tree, 'add', 'staged');
  return () => {
    expect(lab.git(tree, 'show', ':staged')).toBe(tree);
    expect(lab.git(tree, 'log', '-1', '--format=%s')).toBe('Detached\n');
  };
}

describe('a hidden worktree stays whole', () => {
  test.for(['main', 'linked', 'parent'])('under housekeeping from the %s folder', async (from) => {
    const lab = createRepository();
    const trees = [join(lab.home, 'second'), join(lab.outside, 'third')];
    const parent = writeFiles(join(lab.home, 'all'), { notes: '' });
    lab.git(parent, 'clone', '-q', lab.cwd, 'main');
    const main = join(parent, 'main');
    const linked = join(lab.home, 'linked');
    lab.git(main, 'worktree', 'add', '-q', linked);
    const checks = trees.map((tree) => addBusyWorktree(lab, main, tree));
    utimesSync(join(main, '.git/worktrees/second/index'), 1, 1);

    const { run, succeeds } = await lab.open({ cwd: { main, linked, parent }[from] });
    const enter = from === 'parent' ? 'cd main && ' : '';
    expect(await run(enter + HOUSEKEEPING)).toEqual({ status: 0, output: '', warnings: [] });
    for (const attempt of [
      `git worktree remove --force ${trees[0]}`,
      `git -C ${trees[0]} add -A`,
      'cat ~/second/a.txt',
    ])
      expect(await succeeds(enter + attempt), attempt).toBe(false);
    for (const check of checks) check();
  });

  test('if it belongs to a submodule', async () => {
    const lab = createRepository();
    lab.makeRepository(writeFiles(lab.outside, { b: 'b' }));
    lab.git(lab.cwd, '-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', lab.outside, 'sub');
    const check = addBusyWorktree(lab, join(lab.cwd, 'sub'), join(lab.home, 'second'));
    const { run, succeeds } = await lab.open();
    expect(await run(`cd sub && ${HOUSEKEEPING}`)).toEqual({ status: 0, output: '', warnings: [] });
    expect(await succeeds('echo x >> .git/modules/sub/config')).toBe(false);
    check();
  });

  test('if it is added while sandboxes are open, and it is unlocked after the last', async () => {
    const lab = createRepository();
    const [first, second] = [await lab.open(), await lab.open()];
    const tree = join(lab.home, 'second');
    const check = addBusyWorktree(lab, lab.cwd, tree);
    await second.run('true');
    await first.session.close();
    expect(await second.run(HOUSEKEEPING)).toEqual({ status: 0, output: '', warnings: [] });
    await second.session.close();
    check();
    expect(lab.git(lab.cwd, 'worktree', 'list', '--porcelain')).not.toContain('locked');
  });

  test.for(['outside', 'cwd'])('and the next opening drops the lock of a killed host, in %s', async (place) => {
    const lab = createRepository();
    const tree = join(lab[place], 'second');
    const reason = 'Kept from pruning while acp-host sandbox 0 of process 99999999 is open.';
    lab.git(lab.cwd, 'worktree', 'add', '-q', '--lock', '--reason', reason, tree);
    await lab.open();
    expect(lab.git(lab.cwd, 'worktree', 'list', '--porcelain')).not.toContain('locked');
  });
});

test('what `hide` covers is neither pruned nor committed as deleted', async () => {
  const lab = createRepository({ '.gitignore': 'trees', 'private/notes': 'notes', key: 'key' });
  const check = addBusyWorktree(lab, lab.cwd, join(lab.cwd, 'trees/second'));
  const { run } = await lab.open({ sandbox: { hide: ['trees', 'private', 'key'] } });
  await run(`${HOUSEKEEPING}; echo b > a.txt; git add -A; git commit -am B; git stash; git clean -fdx`);
  check();
  expect(lab.git(lab.cwd, 'show', 'HEAD:private/notes', 'HEAD:key')).toBe('noteskey');
});

describe('history can be read', () => {
  test.for(['checkout', 'worktree'])('in a sub-folder of a %s outside HOME, with its ignore rules', async (kind) => {
    const lab = createRepository({ '.gitignore': '*.log', 'part/b.txt': 'b' });
    const top = join(lab.outside, 'top');
    lab.git(lab.cwd, ...(kind === 'checkout' ? ['clone', '-q', '.', top] : ['worktree', 'add', '-q', top]));
    const { output } = await lab.open({ cwd: writeFiles(join(top, 'part'), { 'x.log': '' }) });
    expect(await output('git log --format=%s; git status --short .')).toBe('Start');
  });

  test('in a clone that borrows its objects, through two lenders', async () => {
    const lab = createRepository();
    lab.git(lab.outside, 'clone', '-q', '--shared', lab.cwd, 'middle');
    lab.git(lab.outside, 'clone', '-q', '--reference', 'middle', `file://${lab.outside}/middle`, 'last');
    const { run, succeeds } = await lab.open({ cwd: join(lab.outside, 'last') });
    expect(await run(`${HOUSEKEEPING} && git log --format=%s`)).toEqual({ status: 0, output: 'Start', warnings: [] });
    expect(await succeeds(`touch ${lab.cwd}/.git/objects/x || cat ${lab.cwd}/.git/config`)).toBe(false);
  });

  test('and added to, with a separate git folder', async () => {
    const lab = createRepository();
    lab.git(lab.cwd, 'init', '-q', '--separate-git-dir', join(lab.outside, 'store'));
    const { output, succeeds } = await lab.open();
    expect(await output('git commit -q --allow-empty -m B && git log --format=%s')).toBe('B\nStart');
    expect(await succeeds(`touch ${lab.outside}/store/hooks/x`)).toBe(false);
  });

  test('but not that of another repository which the agent names', async () => {
    const lab = createRepository();
    const other = join(lab.home, 'other-project');
    const store = join(lab.outside, 'store');
    lab.makeRepository(other);
    lab.git(other, 'init', '-q', '--separate-git-dir', store);
    const planting = await (await lab.open()).run(`echo ${store}/objects > .git/objects/info/alternates`);
    expect(codes(planting)).toEqual(['sandbox_settings_planted']);

    const forged = writeFiles(join(lab.home, 'forged'), { '.git': `gitdir: ${store}\n`, notes: '' });
    for (const cwd of [lab.cwd, forged]) {
      const listed = await (await lab.open({ cwd })).run(`ls ${store}/objects`);
      expect(listed.status).not.toBe(0);
      expect(listed.warnings).toEqual([{ code: 'sandbox_git_differs', message: expect.stringContaining(store) }]);
    }
  });
});

test('a repository that the agent made cannot borrow from another in the next session', async () => {
  const lab = createLab();
  const other = join(lab.home, 'other-project');
  lab.makeRepository(other);
  await (await lab.open()).run(
    `git init -q; echo ${other}/.git/objects > .git/objects/info/alternates; git config a.b c`,
  );
  expect(await (await lab.open()).succeeds(`ls ${other}/.git/objects`)).toBe(false);
});

test('a warning explains why git could not write the repository’s config', async () => {
  const { run } = await createRepository().open();
  expect((await run('git remote add origin ../elsewhere')).warnings).toEqual([
    { code: 'sandbox_git_differs', message: expect.stringContaining('.git/config", which is read-only') },
  ]);
});

describe('the user’s git settings', () => {
  test.for([
    { '.config/git/ignore': '*.secret' },
    { '.gitconfig': '\uFEFF[core]\r\nexcludesFile = ~/dotfiles/ignore # mine\r\n', 'dotfiles/ignore': '*.secret' },
  ])('keep ignored files out of a commit: %j', async (files) => {
    const lab = createRepository();
    writeFiles(lab.home, files);
    const { output } = await lab.open();
    expect(await output('touch a.secret b && git add -A && git status --short')).toBe('A  b');
  });

  test('give the identity for this folder and branch, and habits, but no secrets', async () => {
    const lab = createRepository();
    writeFiles(lab.home, {
      '.gitconfig': `[user]\nname = A\nemail = home@example.invalid\n[pull]\nrebase\n[gc]\npruneExpire = never
        [includeIf "gitdir:~/project/"]\npath = dotfiles/work\n[includeIf "gitdir:~/other/"]\npath = dotfiles/other`,
      'dotfiles/work': `[user]\nemail = work@example.invalid\n[github]\ntoken = ${SECRET}
        [includeIf "onbranch:release"]\npath = other`,
      'dotfiles/other': '[user]\nemail = other@example.invalid',
    });
    const { output } = await lab.open();
    const commit = 'git commit -q --allow-empty -m B && git log -1 --format=%ae';
    expect(await output(commit)).toBe('work@example.invalid');
    expect(await output(`git switch -qc release && ${commit}`)).toBe('other@example.invalid');
    expect(await output('git config --bool pull.rebase; git config gc.pruneExpire')).toBe('true\nnever');
    expect(await output('git config --list')).not.toContain(SECRET);
  });

  test('show no file that a config in the workspace names', async () => {
    const lab = createRepository({ 'team.inc': '[core]\nexcludesFile = ~/.ssh/key' });
    writeFiles(lab.home, { '.gitconfig': '[include]\npath = project/team.inc' });
    const { output } = await lab.open();
    expect(await output('cat "$(git config --path core.excludesFile)"')).toMatch(/No such file/);
  });
});

describe('a warning says where work is', () => {
  test('when a read-only settings file stops a stash half way', async () => {
    const lab = createRepository({ '.claude/settings.json': '{}' });
    writeFiles(lab.cwd, { 'a.txt': 'older' });
    lab.git(lab.cwd, 'stash');
    writeFiles(lab.cwd, { 'a.txt': 'edited', '.claude/settings.json': '{ }' });
    const { run } = await lab.open();
    expect(codes(await run('true'))).toEqual([]);
    const { warnings } = await run('git stash; git stash pop');
    expect(warnings).toEqual([{ code: 'sandbox_git_differs', message: expect.stringContaining('stash') }]);
    expect(codes(await run('true'))).toEqual([]);

    for (const [, advice] of warnings[0].message.matchAll(/`git ([^`]+)`/g)) lab.git(lab.cwd, ...advice.split(' '));
    expect(readFileSync(join(lab.cwd, 'a.txt'), 'utf8')).toBe('edited');
  });

  test('when a worktree is added in a folder that exists only inside', async () => {
    const lab = createRepository();
    lab.git(lab.cwd, 'worktree', 'add', '-q', join(lab.outside, 'gone'));
    rmSync(join(lab.outside, 'gone'), { recursive: true });
    const { run } = await lab.open();
    const { warnings } = await run('git worktree add -q near && git worktree add -q ../far');
    expect(warnings.filter(({ code }) => code === 'sandbox_git_differs')).toEqual([
      { code: 'sandbox_git_differs', message: expect.stringContaining(join(lab.home, 'far')) },
    ]);
    expect(existsSync(join(lab.home, 'far'))).toBe(false);
  });
});

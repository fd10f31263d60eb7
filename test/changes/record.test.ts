import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { COMMIT, folderWith, sh, trackerIn } from './tracked.js';

const codesOf = ({ warnings }) => warnings.map(({ code }) => code);

test('a submodule has its own rules and index', async () => {
  const cwd = folderWith({
    '.gitignore': 'build/\n',
    'sub/build/rules.mk': 'a\n',
    'sub/.gitignore': '*.o\n',
    'sub/kept.o': 'a\n',
  });
  sh(cwd, `(cd sub; git init -q; git add -f kept.o; ${COMMIT}); git init -q; git submodule -q add ./sub sub`);
  sh(cwd, `git submodule -q absorbgitdirs; ${COMMIT}`);
  const { list } = await (await trackerIn(cwd))('cd sub; echo b | tee -a build/rules.mk build/new kept.o other.o');
  expect(list).toEqual(['created sub/build/new', 'modified sub/build/rules.mk', 'modified sub/kept.o']);
});

test.each([
  ['SHA-256', 'git init -q --object-format=sha256', 'true'],
  ['version 4', 'git init -q', 'git update-index --index-version 4'],
  ['split', 'git init -q', 'git update-index --split-index'],
])('with a %s index, a tracked file counts though it is ignored, and a binary patch applies', async (_, init, then) => {
  const [cwd, copy] = [folderWith({ '.gitignore': 'dist\n', 'dist/a': 'a\n', binary: '\0a' }), temporaryFolder()];
  sh(cwd, `${init}; git add -f dist/a; ${COMMIT}; ${then}; cp -a . ${copy}`);
  const { list, patch, warnings } = await (await trackerIn(cwd))('echo b | tee -a dist/a binary');
  expect([list, warnings]).toEqual([['modified binary', 'modified dist/a'], []]);
  sh(copy, `git apply; cmp binary ${cwd}/binary`, patch);
});

test.each([
  ['the usual place', { '.config/git/ignore': 'secret\n' }],
  ['the config', { '.gitconfig': '[core]\nexcludesFile = ~/mine\n', mine: 'secret\n' }],
])('the global ignore file of %s counts', async (_, files) => {
  const cwd = folderWith({ a: '' });
  sh(cwd, COMMIT);
  const track = await trackerIn(cwd);
  vi.stubEnv('HOME', folderWith(files)).stubEnv('XDG_CONFIG_HOME', undefined).stubEnv('GIT_CONFIG_GLOBAL', undefined);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect((await track('echo b | tee a secret')).list).toEqual(['modified a']);
});

test('an edit that keeps the size and puts the time back is found', async () => {
  const track = await trackerIn(temporaryFolder());
  const write = (text: number) => `echo ${text} > a; touch -d 2020-01-01 a`;
  await track(write(0));
  for (const text of [1, 2, 3]) expect((await track(write(text))).list).toEqual(['modified a']);
});

test('a file that is rewritten all the time costs no other change', async () => {
  const cwd = temporaryFolder();
  const loop = `console.log(); for (let n = 0; ; n++) fs.writeFileSync('busy', Buffer.alloc(500_000, 'line ' + n + '\\n'))`;
  const track = await trackerIn(cwd);
  const watcher = spawn(process.execPath, ['-e', loop], { cwd });
  try {
    await once(watcher.stdout, 'data');
    for (let turn = 0; turn < 6; turn++) {
      const { list, patch } = await track(`echo ${turn} > file-${turn}`);
      expect([list, patch]).toEqual([
        expect.arrayContaining([`created file-${turn}`]),
        expect.stringContaining(`+++ b/file-${turn}`),
      ]);
    }
  } finally {
    watcher.kill();
    await once(watcher, 'exit');
  }
}, 30_000);

test('a huge file goes by its size and times', async () => {
  const cwd = temporaryFolder();
  sh(cwd, 'truncate -s 200G data');
  const track = await trackerIn(cwd);
  expect(await track('echo a > a')).toMatchObject({ list: ['created a'], patch: expect.stringContaining('+a') });
  expect((await track('echo more >> data')).list).toEqual(['modified data']);
});

test('the last rule of a long ignore file counts, and one that is too long to use is named', async () => {
  const cwd = folderWith({ '.gitignore': `${'# padding\n'.repeat(120_000)}secret\n` });
  const track = await trackerIn(cwd);
  expect((await track('echo a | tee a secret')).list).toEqual(['created a']);
  sh(cwd, 'truncate -s 17M .gitignore');
  expect((await track('true')).warnings[0]).toMatchObject({
    code: 'changes_incomplete',
    message: expect.stringContaining(join(cwd, '.gitignore')),
  });
});

test.each([
  ['a filter', `echo 'Foo.ts filter=x' > .gitattributes`, 'echo b >> Foo.ts'],
  ['an encoding', `echo '*.ts working-tree-encoding=UTF-16' > .gitattributes`, 'echo b >> Foo.ts'],
  ['a name whose case is ignored', 'git config core.ignoreCase true', 'mv Foo.ts foo.ts'],
])('a warning names a file that `git apply` may refuse for %s', async (_, setUp, work) => {
  const cwd = folderWith({ 'Foo.ts': 'a\n' });
  sh(cwd, `${COMMIT}; ${setUp}`);
  const result = await (await trackerIn(cwd))(work);
  expect([codesOf(result), result.warnings[0]?.message]).toEqual([
    ['patch_may_not_apply'],
    expect.stringContaining('Foo.ts'),
  ]);
});

test('a host that is killed during its first copy leaves nothing', async () => {
  const [cwd, temporary] = [temporaryFolder(), temporaryFolder()];
  sh(cwd, 'seq 3000000 | split -l 1500 -a 4');
  const program = `
    import { readdirSync } from 'node:fs';
    import { openSession } from 'acp-host';
    import { scriptedAgent } from 'acp-host/testing';
    const agent = { connect: scriptedAgent((turn) => turn.hang()).createConnection };
    const session = await openSession({ agent, cwd: process.argv[1], permissions: 'all' });
    session.prompt('Go', { trackChanges: true });
    const count = () => readdirSync(process.env.TMPDIR, { recursive: true }).length;
    setInterval(() => count() > 30 && process.kill(process.pid, 'SIGKILL'), 1);`;
  const env = { PATH: process.env.PATH, HOME: temporaryFolder(), TMPDIR: temporary };
  const host = spawn(process.execPath, ['--input-type=module', '-e', program, cwd], { env, stdio: 'inherit' });
  onTestFinished(() => void host.kill());
  expect(await once(host, 'exit')).toEqual([null, 'SIGKILL']);
  await expect.poll(() => readdirSync(temporary), { timeout: 10_000 }).toEqual([]);
}, 30_000);

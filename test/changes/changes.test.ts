import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { open } from '../session/helpers.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { COMMIT, contentsOf, folderWith, sh, trackerIn } from './tracked.js';

function stubVariable(name: string, value: string) {
  vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

test('each turn has what differs from its own start, and the repository is left as it was', async () => {
  const cwd = folderWith({ dirty: '1\n', gone: 'x\n', moved: 'y\n', 'run.sh': '', same: '' });
  sh(cwd, `${COMMIT}; echo 2 >> dirty; echo untracked > old`);
  const repository = contentsOf(join(cwd, '.git'));
  const track = await trackerIn(cwd);

  const first = await track('echo 3 >> dirty; rm gone; mv moved there; chmod +x run.sh; touch same; echo z > new');
  expect(first.list).toEqual(['modified dirty', 'deleted gone', 'created new', 'modified run.sh', 'renamed there']);
  expect([first.changes.at(-1).previousPath, first.patch]).toEqual(['moved', expect.stringContaining(' 1\n 2\n+3\n')]);
  sh(cwd, 'echo between >> dirty');
  expect(await track('true')).toMatchObject({ changes: [], patch: '', warnings: [] });
  expect(contentsOf(join(cwd, '.git'))).toEqual(repository);
});

test('the ignore rules are those of the start', async () => {
  const cwd = folderWith({
    '.gitignore': '\ufeff*.log\r\n# a comment\r\nbuild/\r\n',
    'a [b]/.gitignore': '/top\ndeep\n!keep.log\n',
    'cache/.gitignore': '*',
    'build/tracked': '',
  });
  sh(cwd, `git init -q; git add -f build/tracked; ${COMMIT}; echo local >> .git/info/exclude`);
  const track = await trackerIn(cwd);
  const { list } = await track(`
    echo hidden > .gitignore; echo hidden2 >> .git/info/exclude; mkdir sly 'a [b]/in'; echo '*' > sly/.gitignore
    for name in hidden hidden2 sly/x x.log local cache/x build/x build/tracked; do echo $name > $name; done
    cd 'a [b]'; for name in top deep in/top in/deep keep.log other.log; do echo $name > $name; done`);
  expect(list).toEqual([
    'modified .gitignore',
    'created a [b]/in/top',
    'created a [b]/keep.log',
    'modified build/tracked',
    'created hidden',
    'created hidden2',
    'created sly/.gitignore',
    'created sly/x',
  ]);
  expect((await track('echo more | tee -a hidden x.log')).list).toEqual(['modified x.log']);
});

test('an ignored file counts for as long as the repository tracks it', async () => {
  const cwd = folderWith({ '.gitignore': 'dist\n', 'dist/a': 'a', 'dist/b': 'b' });
  sh(cwd, `git init -q; git add -f dist/a; ${COMMIT}`);
  const track = await trackerIn(cwd);
  expect((await track('rm dist/a')).list).toEqual(['deleted dist/a']);
  expect((await track('echo again > dist/a')).list).toEqual(['created dist/a']);
  await track('rm dist/a');
  sh(cwd, 'echo back > dist/a');
  expect((await track('echo more | tee -a dist/a dist/b')).list).toEqual(['modified dist/a']);
  sh(cwd, 'git add -f dist/b; git rm -qf --cached dist/a');
  expect((await track('echo more | tee -a dist/a dist/b')).list).toEqual(['modified dist/b']);
});

test.each([
  ['web', ['created a']],
  ['scratch', ['created a', 'created a.log']],
])(
  'in the sub-folder %s, paths are from there and the rules above count unless they hide it all',
  async (name, expected) => {
    const top = folderWith({ '.gitignore': '*.log\nscratch/\n', [`${name}/start`]: '' });
    sh(top, COMMIT);
    const { list, patch } = await (await trackerIn(join(top, name)))('echo a > a; echo b > a.log; echo c > ../outside');
    expect([list, patch]).toEqual([expected, expect.stringContaining('+++ b/a\n')]);
  },
);

test('no config, filter, attribute or hook of the workspace is used, and a nested repository is plain files', async () => {
  const proof = join(temporaryFolder(), 'ran');
  const cwd = folderWith({ a: 'a\r\n', 'lib/b': 'b\n', 'bin/git': `#!/bin/sh\ntouch ${proof}` });
  const plant = `for key in core.fsmonitor filter.x.clean diff.x.textconv diff.external; do git config $key 'touch ${proof}'; done
    echo '* text filter=x diff=x ident' > .gitattributes`;
  sh(cwd, `chmod +x bin/git; (cd lib; ${COMMIT}); ${COMMIT} 2>/dev/null; ${plant}; cd lib; ${plant}`);
  stubVariable('PATH', `${join(cwd, 'bin')}:${process.env.PATH}`);
  stubVariable('GIT_CONFIG_GLOBAL', join(cwd, '.git/config'));

  const { list, patch } = await (await trackerIn(cwd))(
    `printf 'c\\r\\n' >> a; echo d >> lib/b; mkdir new; cd new; git init -q; ${plant}`,
  );
  expect([list, patch]).toEqual([
    ['modified a', 'modified lib/b', 'created new/.gitattributes'],
    expect.stringContaining(' a\r\n+c\r\n'),
  ]);
  expect(existsSync(proof)).toBe(false);
});

test('a failure, a cancel and an unknown outcome have their changes', async () => {
  const cwd = temporaryFolder();
  const track = await trackerIn(cwd);
  const after = (name: string, end: (turn) => unknown) => (turn) => {
    sh(cwd, `echo ${name} > ${name}`);
    return end(turn);
  };
  expect(await track(after('a', (turn) => turn.fail()))).toMatchObject({ outcome: 'failed', list: ['created a'] });
  expect(await track(after('b', (turn) => turn.stop('cancelled')))).toMatchObject({
    outcome: 'canceled',
    list: ['created b'],
  });
  await expect(track(after('c', (turn) => turn.crash()))).rejects.toMatchObject({
    outcome: 'unknown',
    changes: [{ path: 'c' }],
    patch: expect.stringContaining('+c'),
  });
});

test('closing in mid-turn still gives the changes, and removes our folder, even inside the workspace', async () => {
  const cwd = temporaryFolder();
  const track = await trackerIn(cwd);
  stubVariable('TMPDIR', cwd);
  let closed: Promise<void>;
  const { list } = await track((turn) => {
    sh(cwd, 'echo a > a; mkfifo pipe');
    closed = track.session.close();
    return turn.hang('until-cancel');
  });
  await closed;
  expect([list, readdirSync(cwd)]).toEqual([['created a'], ['a', 'pipe']]);
});

test('a huge file is listed, and the patch is left out with a warning', async () => {
  const result = await (await trackerIn(temporaryFolder()))('truncate -s 17M huge');
  expect([result.list, result.patch, result.warnings[0].code]).toEqual([['created huge'], undefined, 'patch_omitted']);
});

test('with no git the prompt is refused, and the session stays usable', async () => {
  const track = await trackerIn(temporaryFolder());
  const work = vi.fn();
  stubVariable('PATH', temporaryFolder());
  await expect(track(work)).rejects.toMatchObject({
    code: 'changes_untrackable',
    message: expect.stringContaining('Install git'),
  });
  expect(work).not.toHaveBeenCalled();
  expect((await track.session.prompt('Go').result).outcome).toBe('completed');
});

test('the deadline ends a slow first recording, and nothing is sent', async () => {
  const { session, methods } = await open([], { permissions: 'all' });
  const programs = folderWith({ git: '#!/bin/sh\nexec /bin/sleep 600\n' });
  sh(programs, 'chmod +x git');
  stubVariable('PATH', programs);
  const result = await session.prompt('Go', { trackChanges: true, timeoutMs: 200 }).result;
  expect(result).toMatchObject({ outcome: 'expired', reason: 'not_dispatched', changes: [] });
  expect(methods()).not.toContain('session/prompt');
});

test.each(['an additional directory', 'a link to the workspace'])('a git in %s is never run', async (place) => {
  const [cwd, added, outside] = [temporaryFolder(), temporaryFolder(), temporaryFolder()];
  const proof = join(outside, 'ran');
  const target = place === 'an additional directory' ? added : cwd;
  sh(target, `printf '#!/bin/sh\\n: > ${proof}\\n' > git; chmod +x git; ln -s ${target} ${outside}/bin`);
  const script = {
    initialize: { agentCapabilities: { sessionCapabilities: { additionalDirectories: {} } } },
    turns: [[]],
  };
  const { session } = await open(script, { cwd, additionalDirectories: [added], permissions: 'all' });
  stubVariable('PATH', `${target === added ? added : join(outside, 'bin')}:${process.env.PATH}`);
  const { changes } = await session.prompt('Go', { trackChanges: true }).result;
  expect([existsSync(proof), changes]).toEqual([false, []]);
});

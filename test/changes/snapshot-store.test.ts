import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { SnapshotStore } from '../../src/workspace/changes/snapshot-store.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { COMMIT, folderWith, sh } from './tracked.js';

// The guardian exists only in the built package, where record.test.ts tests it.
vi.mock('../../src/process/supervisor.js', () => ({ guard: () => () => {} }));

// Permissions do not stop root, so a folder that cannot be listed is simulated.
vi.mock('node:fs', async (original) => {
  const fs = await original<typeof import('node:fs')>();
  return { ...fs, readdirSync: vi.fn(fs.readdirSync) };
});

/** Git trusts an entry only if the index is newer than the file. */
const AGE_INDEX = 'touch -d tomorrow .git/index';

async function storeOf(folder: string, home?: string) {
  const store = await SnapshotStore.open({ folder, writableRoots: [], warn: () => {}, home });
  onTestFinished(() => store.close());
  const turn = async (script: string) => {
    const end = await store.begin();
    sh(folder, script);
    return end();
  };
  const textOf = async (state) => (await store.read(state)).toString();
  return { store, turn, textOf };
}

test('what the repository has is copied only once it changes, with its whole mode, and .git is untouched', async () => {
  const cwd = folderWith({ key: 'secret\n', other: 'other\n', '.gitattributes': 'other text\n' });
  sh(cwd, `chmod 600 key; ${COMMIT}; ${AGE_INDEX}`);
  const listing = () => sh(cwd, `find .git -printf '%p %C@\n'`);
  const before = listing();
  const { store, turn, textOf } = await storeOf(cwd);
  expect([await turn('true'), store.keptBytes]).toEqual([[], 0]);
  const [deleted] = await turn('rm key');
  expect(listing()).toBe(before);
  sh(cwd, 'rm -rf .git');
  expect([deleted.before.mode, await textOf(deleted.before)]).toEqual([0o600, 'secret\n']);
  expect(await textOf((await turn('rm other'))[0].before)).toBe('other\n');
});

test.each([
  ['line endings', `echo '* text' > .gitattributes`],
  ['autocrlf', 'git config core.autocrlf true'],
  ['a filter that keeps the size', `git config filter.x.clean 'tr a b'; echo 'a filter=x' > .git/info/attributes`],
  ['a macro', `git config filter.x.clean 'tr a b'; printf '[attr]m filter=x\\na m\\n' > .gitattributes`],
  ['an edit that git takes for clean', `printf 'b\\r\\n' > a; touch -d 2020-01-01 a; git add a`],
])('the bytes are those of the file despite %s', async (name, setUp) => {
  const cwd = folderWith({ a: 'a\r\n' });
  const edit = name.startsWith('an edit') ? `printf 'a\\r\\n' > a; touch -d 2020-01-01 a` : COMMIT;
  sh(cwd, `git init -q; ${setUp}; ${edit}; ${AGE_INDEX}`);
  const { turn, textOf } = await storeOf(cwd);
  expect(await textOf((await turn('rm a'))[0].before)).toBe('a\r\n');
});

test.each([
  ['pruned', 'git rm -qf --cached a; git gc -q --prune=now'],
  ['deleted with its repository', 'rm -rf .git'],
  [
    'replaced',
    `at() { echo .git/objects/$(echo $1 | sed 's,..,&/,'); }; mv -f $(at $(echo b | git hash-object -w --stdin)) $(at $(git rev-parse :a))`,
  ],
])('a blob that is %s during the turn counts as not kept', async (_, script) => {
  const cwd = folderWith({ a: 'a\n' });
  sh(cwd, `git init -q; git add a; ${AGE_INDEX}`);
  const { store, turn } = await storeOf(cwd);
  const [{ before }] = await turn(`${script}; rm a`);
  expect(before.isKept).toBe(false);
  await expect(store.read(before)).rejects.toThrow('not kept');
});

test('small files are kept before bulk data, and a cancel stops a comparison', async () => {
  const cwd = folderWith({ 'z.js': 'code\n' });
  sh(cwd, 'for n in $(seq 17); do truncate -s 16M data-$n; done');
  const { store, turn } = await storeOf(cwd);
  const deltas = await turn('rm *');
  expect(deltas.filter(({ before }) => !before.isKept).map(({ path }) => path.slice(0, 4))).toEqual(['data']);
  const [end, stop] = [await store.begin(), new AbortController()];
  sh(cwd, 'for n in $(seq 17); do truncate -s 16M data-$n; done');
  const compared = end(stop.signal);
  setImmediate(() => stop.abort(new Error('Stopped')));
  await expect(compared).rejects.toThrow('Stopped');
}, 30_000);

test('keepOnly frees what neither its states nor the present folder need', async () => {
  const { store, turn, textOf } = await storeOf(folderWith({ a: '1\n' }));
  const [[first], [second]] = [await turn('echo 2 > a'), await turn('echo 3 > a')];
  await store.keepOnly([second.before]);
  expect([store.keptBytes, await textOf(second.before), await textOf(second.after)]).toEqual([4, '2\n', '3\n']);
  await expect(store.read(first.before)).rejects.toThrow('gone');
});

test('a store that is opened again has the changes since its base, under the rules of that', async () => {
  const [cwd, home] = [folderWith({ '.gitignore': '*.log\n', a: 'a\n' }), join(temporaryFolder(), 'store')];
  sh(cwd, `git init -q --object-format=sha256; ${COMMIT}; echo b > b; ${AGE_INDEX}`);
  const { store: first } = await storeOf(cwd, home);
  await first.saveBase();
  await first.close();
  sh(cwd, 'echo more | tee -a a b c x.log; echo c > .gitignore');
  const { store, turn } = await storeOf(cwd, home);
  await turn('true');
  await store.keepOnly([]);
  const { changes, patch } = await store.describe(await store.sinceBase());
  expect(changes.map(({ path }) => path)).toEqual(['.gitignore', 'a', 'b', 'c']);
  expect(patch).toMatch(/ a\n\+more\n.* b\n\+more\n/s);
  await expect(storeOf(temporaryFolder(), home)).rejects.toMatchObject({ code: 'changes_untrackable' });
});

test('random ignore files leave out what git leaves out', async () => {
  const cwd = temporaryFolder();
  const names = ['a', 'ab', 'b.a', 'é', 'a b', '[a]'];
  const paths = ['', 'b/', 'b/aa/', 'b/aa/b/', 'aa/'].flatMap((folder) => names.map((name) => folder + name));
  sh(cwd, 'git init -q; mkdir -p b/aa/b aa');
  const piece = fc.constantFrom(
    'a',
    'b',
    'aa',
    '*',
    '*',
    '?',
    '/',
    '/**/',
    '[a-b]',
    '[!a]',
    '[[:alpha:]]',
    '\\[',
    '.',
    'é',
  );
  const line = fc
    .tuple(
      fc.constantFrom('', '', '!', '/', '**/'),
      fc.array(piece, { minLength: 1, maxLength: 3 }).filter((pieces) => !pieces.join().includes('*,*')),
      fc.constantFrom('', '', '/', '/**', ' '),
    )
    .map((parts) => parts.flat().join(''));
  const file = fc.array(line, { maxLength: 5 }).map((lines) => lines.join('\n'));
  const { store } = await storeOf(cwd);
  let run = 0;
  await fc.assert(
    fc.asyncProperty(file, file, async (outer, inner) => {
      writeFileSync(join(cwd, '.gitignore'), outer);
      writeFileSync(join(cwd, 'b/.gitignore'), inner);
      const end = await store.begin();
      run++;
      for (const path of paths) writeFileSync(join(cwd, path), `${run}`);
      const found = (await end()).map(({ path }) => Buffer.from(path, 'latin1').toString());
      const listed = sh(cwd, 'git ls-files -oz --exclude-standard').split('\0');
      expect(found).toEqual(listed.filter((path) => paths.includes(path)));
    }),
    { seed: 28, numRuns: 150, endOnFailure: true },
  );
}, 60_000);

test('a folder that cannot be listed for a moment is neither created nor deleted, and is watched afterwards', async () => {
  const cwd = folderWith({});
  sh(cwd, 'mkdir inner; echo 1 > a; echo 1 > inner/b');
  const madeAtMs = Date.now();
  const { store, turn } = await storeOf(cwd);
  const failOnce = () =>
    vi.mocked(readdirSync).mockImplementationOnce(() => {
      throw Object.assign(new Error('Too many open files'), { code: 'EMFILE' });
    });
  // Only the names in a folder that has settled are remembered.
  await vi.waitUntil(() => Date.now() > madeAtMs + 100);
  failOnce();
  expect(await turn('true')).toEqual([]);
  expect((await turn('echo 2 > inner/b')).map(({ path }) => path)).toEqual(['inner/b']);
  const end = await store.begin();
  sh(cwd, 'touch c');
  failOnce();
  expect(await end()).toEqual([]);
});

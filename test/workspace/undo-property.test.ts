import { chmodSync, existsSync, lstatSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { COMMIT, folderWith, sh } from '../changes/tracked.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { bytesOf, treeOf, workingIn } from './working-session.js';

const NAMES = [
  'a',
  'b.txt',
  'c.up',
  'two words',
  '-rf',
  'line\nbreak',
  'q"\\',
  '*',
  ':(top)x',
  'caf\xc3\xa9',
  '\xff\xfe',
];
const CONTENTS = ['', 'one\ntwo\n', 'one\r\ntwo\r\n', 'mixed\r\nends\n', '$Id$\n', '\0\xff\x01', '\xef\xbb\xbfno end'];
const MODES = [0o644, 0o755, 0o600, 0o664, 0o444, 0o700];
const FOLDERS = ['', 'src/', 'src/deep/', 'sub/', 'new/er/'];
const FILES = {
  'b.txt': 'one\r\ntwo\r\n',
  'c.up': 'lower\n',
  'src/a': 'a\n',
  'src/deep/b.txt': '$Id$\n',
  'sub/a': 's\n',
};

const PLACES: Record<string, (proof: string) => string> = {
  'a plain folder': () => ':',
  'a repository with a submodule': () =>
    `(cd sub; ${COMMIT}); git init -q; git submodule -q add ./sub sub; git submodule -q absorbgitdirs; ${COMMIT}`,
  'a repository with line-ending rules and a filter': (proof) =>
    `printf '*.txt text eol=crlf ident\\n*.up filter=up\\n' > .gitattributes; git init -q; git config core.autocrlf true
    git config filter.up.clean ': > ${proof}; tr a-z A-Z'; git config filter.up.smudge ': > ${proof}; cat'
    touch -d '1 hour ago' b.txt c.up src/a src/deep/b.txt; ${COMMIT}; rm ${proof}`,
};

const cases = Object.keys(PLACES).flatMap((place, index) =>
  [1, 2, 3].map((seed) => [place, 10 * index + seed] as const),
);

test.each(cases)('in %s, undo and redo give back every byte (seed %i)', { timeout: 60_000 }, async (place, seed) => {
  const cwd = folderWith(FILES);
  const proof = join(temporaryFolder(), 'filter-ran');
  sh(cwd, PLACES[place](proof));
  const pick = pickerFor(seed);
  const { run, workspace } = await workingIn(cwd);
  const trees = [treeOf(cwd)];
  for (let turn = 0; turn < 3; turn++) {
    const { outcome, detail } = await run(() => {
      for (let count = 0; count < 8; count++) changeSomething(cwd, pick);
      writeFileSync(join(cwd, 'turn'), String(turn));
    });
    expect(outcome, detail).toBe('completed');
    trees.push(treeOf(cwd));
  }
  for (const tree of trees.slice(0, -1).reverse()) {
    await workspace.undo();
    expect(treeOf(cwd)).toEqual(tree);
  }
  expect(await workspace.diff()).toEqual({ changes: [], patch: '' });
  for (const tree of trees.slice(1)) {
    await workspace.redo();
    expect(treeOf(cwd)).toEqual(tree);
  }
  const gitFiles = (tree: object) => Object.entries(tree).filter(([path]) => path.split('/').includes('.git'));
  expect(gitFiles(treeOf(cwd))).toEqual(gitFiles(trees[0]));
  expect(existsSync(proof)).toBe(false);
});

type Picker = <Item>(items: readonly Item[]) => Item;

function pickerFor(seed: number): Picker {
  let state = seed;
  return (items) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return items[Math.floor((state / 2 ** 32) * items.length)];
  };
}

function changeSomething(cwd: string, pick: Picker): void {
  const at = (path: string) => bytesOf(`${cwd}/${path}`);
  const look = (path: string) => lstatSync(at(path), { throwIfNoEntry: false });
  /** Makes a path free, and its parents real folders, whatever was there. */
  const clear = (path: string): Buffer => {
    for (const { index } of path.matchAll(/\//g)) {
      const parent = path.slice(0, index);
      if (look(parent)?.isDirectory()) continue;
      rmSync(at(parent), { force: true });
      mkdirSync(at(parent));
    }
    rmSync(at(path), { recursive: true, force: true });
    return at(path);
  };
  const old = pick(Object.keys(treeOf(cwd)).filter((path) => path !== 'turn' && !/(^|\/)\.git/.test(path))) ?? 'a';
  const fresh = pick(FOLDERS) + pick(NAMES);
  const content = bytesOf(pick(CONTENTS));
  pick([
    () => writeFileSync(clear(fresh), content),
    () => writeFileSync(clear(old), content),
    () => writeFileSync(clear(`${old}/${pick(NAMES)}`), content),
    () => writeFileSync(clear(pick(['src', 'src/deep', 'new'])), content),
    () => symlinkSync(bytesOf(pick(['src', '../nowhere', ...NAMES])), clear(pick([old, fresh, 'src/deep']))),
    () => look(old)?.isFile() && chmodSync(at(old), pick(MODES)),
    () =>
      look(old) &&
      !`${old}/`.startsWith(`${fresh}/`) &&
      !fresh.startsWith(`${old}/`) &&
      renameSync(at(old), clear(fresh)),
    () => clear(old),
  ])();
}

import { chmodSync, lstatSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { contentsOf, sh, trackerIn } from './tracked.js';

const path = fc
  .array(fc.constantFrom('a', 'b c', 'é"\\', '-\t*'), { minLength: 1, maxLength: 3 })
  .map((names) => names.join('/'));
const lines = fc
  .array(fc.constantFrom('one\n', 'two\r\n', 'no end', 'diff --git a/a b/a\n', 'café\n'), { maxLength: 6 })
  .map((all) => all.join(''));
const content = fc.oneof(
  lines.map((text) => Buffer.from(text)),
  lines.map((text) => Buffer.from(text, 'latin1')),
  fc.uint8Array({ maxLength: 64 }),
);
const change = fc.record({
  kind: fc.constantFrom('write', 'write', 'write', 'remove', 'rename', 'mode', 'link'),
  path,
  content,
  pick: fc.nat(),
});

/** Whatever stands in a path's way is removed, so files, links and folders replace each other. */
function clear(cwd: string, path: string) {
  const isFolder = (at: string) => lstatSync(join(cwd, at), { throwIfNoEntry: false })?.isDirectory();
  const names = path.split('/');
  for (const at of names.map((_, depth) => names.slice(0, depth + 1).join('/'))) {
    if (at === path || !isFolder(at)) rmSync(join(cwd, at), { recursive: true, force: true });
  }
  mkdirSync(dirname(join(cwd, path)), { recursive: true });
  return join(cwd, path);
}

function apply(cwd: string, { kind, path, content, pick }) {
  const files = Object.keys(contentsOf(cwd));
  const existing = files.length > 0 && join(cwd, files[pick % files.length]);
  if (kind === 'write') writeFileSync(clear(cwd, path), content);
  else if (kind === 'link') symlinkSync(pick % 2 ? 'nowhere' : '.', clear(cwd, path));
  else if (!existing) return;
  else if (kind === 'remove') rmSync(existing);
  else if (kind === 'mode' && lstatSync(existing).isFile()) chmodSync(existing, pick % 2 ? 0o755 : 0o644);
  else if (kind === 'rename') {
    renameSync(existing, join(cwd, 'moving'));
    renameSync(join(cwd, 'moving'), clear(cwd, path));
  }
}

test('after random changes, the patch turns a copy of the start into the end', async () => {
  const cwd = temporaryFolder();
  const track = await trackerIn(cwd);
  const kinds = new Set();
  await fc.assert(
    fc.asyncProperty(fc.array(change, { minLength: 1, maxLength: 6 }), async (steps) => {
      const copy = temporaryFolder();
      // A patch cannot remove an empty folder that stands in a file's way.
      sh(cwd, `find . -mindepth 1 -type d -empty -delete; cp -a . ${copy}`);
      const start = contentsOf(cwd);
      const { changes, patch, warnings } = await track(() => steps.forEach((step) => void apply(cwd, step)));
      const end = contentsOf(cwd);

      const differing = Object.keys({ ...start, ...end }).filter((name) => start[name] !== end[name]);
      expect(changes.flatMap(({ path, previousPath }) => [path, previousPath ?? []].flat()).sort()).toEqual(
        differing.sort(),
      );
      if (patch) sh(copy, 'git apply', patch);
      expect([contentsOf(copy), warnings]).toEqual([end, []]);
      for (const { changeKind } of changes) kinds.add(changeKind);
    }),
    { seed: 20_260_819, numRuns: 120, endOnFailure: true },
  );
  expect(kinds.size).toBe(4);
}, 120_000);

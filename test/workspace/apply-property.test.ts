import { spawnSync } from 'node:child_process';
import { chmodSync, lstatSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build, type Plugin } from 'esbuild';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { COMMIT_ALL, copyOf, projectMadeBy, REPOSITORY } from './copied-project.js';
import { treeOf } from './working-session.js';

const PATHS = ['a', 'b', 'c', 'd', 'd/e', 'd/f', 'g/h/i', 'g/h', 'ü x', 'j', 'k/l'];
const START = 'mkdir -p d g/h; for f in a b c d/e g/h/i; do seq 9 > $f; done';
const stepsSchema = fc.array(
  fc.tuple(fc.constantFrom('edit', 'edit', 'edit', 'write', 'remove', 'link', 'chmod'), fc.constantFrom(...PATHS)),
  { minLength: 1, maxLength: 5 },
);

function look(path: string) {
  try {
    return lstatSync(path);
  } catch {
    return undefined;
  }
}

/** The agent edits the first line of a file and the user the last, so that two edits can always be merged. */
function play(root: string, who: 'agent' | 'user', round: number, steps: [string, string][]): void {
  for (const [action, name] of steps) {
    const path = join(root, name);
    if (action === 'edit' || action === 'chmod') {
      if (!look(path)?.isFile()) continue;
      const line = who === 'agent' ? /^.*/ : /.*\n$/;
      const text = who === 'agent' ? `agent ${round}` : `user ${round}\n`;
      if (action === 'chmod') chmodSync(path, 0o755);
      else writeFileSync(path, readFileSync(path, 'utf8').replace(line, text));
      continue;
    }
    for (let above = dirname(path); above !== root; above = dirname(above))
      if (look(above)?.isDirectory() === false) rmSync(above);
    rmSync(path, { recursive: true, force: true });
    if (action === 'remove') continue;
    mkdirSync(dirname(path), { recursive: true });
    if (action === 'link') symlinkSync(`${who}-${round}`, path);
    else writeFileSync(path, `${who} ${round} new\n2\n3\n4\n5\n6\n7\n8\n${who} ${round} new\n`);
  }
}

type Tree = Record<string, string>;
const filesOf = (root: string): Tree =>
  Object.fromEntries(Object.entries(treeOf(root)).filter(([path]) => !path.startsWith('.git/')));

/** Both sets of changes, by a merge that compares the mode and each line by position. Nothing if they collide. */
function bothOf(base: Tree, ours: Tree, theirs: Tree): Tree | undefined {
  const pick = (was, one, other) => (one === was ? other : other === was || other === one ? one : null);
  const merged: Tree = {};
  for (const path of Object.keys({ ...base, ...ours, ...theirs })) {
    const sides = [base[path], ours[path], theirs[path]] as const;
    let state = pick(...sides);
    if (state === null) {
      if (sides.some((side) => !side || side.startsWith('link'))) return undefined;
      const [was, one, other] = sides.map((side) => [side.slice(0, 4), ...side.slice(4).split(/(?<=\n)/)]);
      const parts = was.map((part, index) => pick(part, one[index], other[index]));
      if (parts.includes(null)) return undefined;
      state = parts.join('');
    }
    if (state !== undefined) merged[path] = state;
  }
  const paths = Object.keys(merged);
  return paths.some((path) => paths.some((other) => other.startsWith(`${path}/`))) ? undefined : merged;
}

test('after random changes on both sides, apply gives both sets of changes or touches nothing', async () => {
  const outcomes = { applied: 0, refused: 0 };
  const rounds = fc.array(fc.tuple(stepsSchema, stepsSchema, fc.boolean()), { minLength: 2, maxLength: 3 });
  const property = fc.asyncProperty(rounds, async (rounds) => {
    const project = projectMadeBy(`${REPOSITORY}; ${START}; ${COMMIT_ALL}`);
    const copy = await copyOf(project);
    let base = filesOf(project);
    for (const [round, [agents, users, commits]] of rounds.entries()) {
      play(copy.layout.path, 'agent', round, agents);
      play(project, 'user', round, users);
      if (commits) copy.user(COMMIT_ALL);
      const [before, theirs] = [treeOf(project), filesOf(copy.layout.path)];
      const expected = bothOf(base, filesOf(project), theirs);
      await copy.reopen();
      if (expected) {
        await copy.way.apply();
        expect(filesOf(project)).toEqual(expected);
        base = theirs;
      } else {
        await expect(copy.way.apply()).rejects.toMatchObject({ code: 'workspace_conflict' });
        expect(treeOf(project)).toEqual(before);
      }
      outcomes[expected ? 'applied' : 'refused']++;
    }
  });
  await fc.assert(property, { seed: 29, numRuns: 30, endOnFailure: true });
  expect(Math.min(outcomes.applied, outcomes.refused)).toBeGreaterThan(5);
}, 120_000);

const noGuardian: Plugin = {
  name: 'no guardian',
  setup: (bundler) => bundler.onLoad({ filter: /process\/supervisor\.ts$/ }, () => ({ contents: 'export let guard;' })),
};

test('after a kill at any step, the next use finds the apply either whole or rolled back', async () => {
  const program = join(temporaryFolder(), 'killed-apply.cjs');
  const entryPoints = [join(import.meta.dirname, 'killed-apply.ts')];
  await build({
    entryPoints,
    plugins: [noGuardian],
    outfile: program,
    bundle: true,
    platform: 'node',
    logLevel: 'error',
  });
  const strides = fc.sample(fc.integer({ min: 1, max: 3 }), { seed: 29, numRuns: 100 });
  const seen = new Set<string>();
  const work = 'sed -i s/1/one/ a; rm -r b d; mkdir b; echo 1 > b/new; echo 1 > d; ln -sf a c';
  let halfwayStep = 0;
  for (let step = 4; !seen.has('not killed'); step += strides.pop() ?? 1) {
    const project = projectMadeBy(START);
    const copy = await copyOf(project);
    copy.agent(work);
    const whole = treeOf(copy.layout.path);
    whole.a = whole.a.replace('9', 'nine');
    copy.user('sed -i s/9/nine/ a');
    const before = treeOf(project);

    const { signal, status } = spawnSync(process.execPath, [program, JSON.stringify(copy.layout), `${step}`]);
    expect(signal ?? status).toBeOneOf(['SIGKILL', 0]);
    const wasHalfDone = !treeOf(project).d && !treeOf(project)['d/e'];
    if (wasHalfDone) halfwayStep = step;
    await copy.reopen();
    const isPending = await copy.way.hasPendingChanges();
    expect(treeOf(project)).toEqual(isPending ? before : whole);
    await copy.way.apply();
    expect(treeOf(project)).toEqual(whole);
    seen.add(signal ? (wasHalfDone ? 'half done' : isPending ? 'early' : 'late') : 'not killed');
  }
  expect([...seen].sort()).toEqual(['early', 'half done', 'late', 'not killed']);

  // A delegate's work is applied to its parent's copy, which must not pass half of it on.
  const state = temporaryFolder();
  const parent = await copyOf(projectMadeBy(START), { state });
  const delegate = await copyOf(parent.layout.path, { state });
  delegate.agent(work);
  delegate.user('sed -i s/9/nine/ a');
  const before = treeOf(parent.layout.path);
  spawnSync(process.execPath, [program, JSON.stringify(delegate.layout), `${halfwayStep}`]);
  expect(treeOf(parent.layout.path)).not.toEqual(before);
  await parent.reopen();
  expect(treeOf(parent.layout.path)).toEqual(before);
}, 120_000);

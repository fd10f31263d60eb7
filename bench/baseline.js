import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';

/** The commit of the last release. */
export const RELEASED = '5270273';

/**
 * Builds a commit in `folder`, with its own dependencies, and returns the bench folder that runs it.
 * The commit's benchmark is replaced with this one, so that only the library differs.
 */
export function buildBaseline(ref, folder) {
  const commit = resolveCommit(ref);
  console.error(`Building ${ref}…`);
  mkdirSync(folder);
  const archive = git('archive', commit);
  execFileSync('tar', ['-x'], { cwd: folder, input: archive });
  for (const args of [
    ['ci', '--ignore-scripts', '--no-audit', '--no-fund'],
    ['run', 'build'],
  ]) {
    execFileSync('npm', args, { cwd: folder, stdio: ['ignore', process.stderr, process.stderr] });
  }

  const bench = join(folder, 'bench');
  rmSync(bench, { recursive: true, force: true });
  cpSync(import.meta.dirname, bench, { recursive: true, filter: (path) => basename(path) !== 'node_modules' });
  return bench;
}

function resolveCommit(ref) {
  try {
    return git('rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`).toString().trim();
  } catch (cause) {
    throw new Error(
      `--against takes a commit, tag or branch of this repository, and "${ref}" is none. In a shallow clone, run git fetch --unshallow.`,
      { cause },
    );
  }
}

function git(...args) {
  return execFileSync('git', args, { cwd: join(import.meta.dirname, '..'), maxBuffer: 2 ** 30 });
}

import { watch } from 'node:fs';
import { join } from 'node:path';
import { ignore } from '../../support/cleanup.js';
import { quote } from '../../support/text.js';
import { readSmallFile } from './git.js';
import type { GitRequest } from './git-request.js';
import { isWithin, type Mounts } from './mounts.js';
import { look } from './trace-path.js';

/**
 * Explains the git commands in one repository that a read-only file has stopped. Git itself says only "busy".
 * Returns the check to run after each turn.
 */
export async function watchStoppedCommands(
  mounts: Mounts,
  repository: string,
  { untrusted, warn, addCleanup }: GitRequest,
): Promise<() => Promise<void>> {
  const config = join(repository, 'config');
  let configChangedAt = look(config)?.ctimeMs;
  let wasConfigLocked = false;
  const stashes = new Set(await listStashes(repository));
  try {
    const watcher = watch(repository, { persistent: false }, (_event, name) => {
      wasConfigLocked ||= name === 'config.lock';
    }).on('error', ignore);
    addCleanup(() => watcher.close());
  } catch {
    // The system has run out of watches. Git's own error remains.
  }

  /** A write from outside takes the same lock, but changes the file. */
  function reportConfigWrite(): void {
    const changedAt = look(config)?.ctimeMs;
    if (wasConfigLocked && changedAt === configChangedAt) {
      warn(
        'sandbox_git_differs',
        `Git could not change ${quote(config, 1000)}, which is read-only in the sandbox because it can name programs to run. ` +
          'If you need that change, such as a remote, an upstream branch or a new submodule, make it outside.',
      );
    }
    wasConfigLocked = false;
    configChangedAt = changedAt;
  }

  /** `git stash` saves every edit and then undoes them. At a read-only file it fails, and so does `git stash pop`. */
  async function reportStashes(): Promise<void> {
    const added = (await listStashes(repository)).filter((stash) => !stashes.has(stash));
    const isInCheckout = (path: string): boolean =>
      untrusted.some((root) => isWithin(root, path)) && !path.split('/').includes('.git');
    for (const stash of added) {
      stashes.add(stash);
      if (!mounts.list().some(({ kind, path }) => kind !== 'write' && isInCheckout(path))) continue;
      warn(
        'sandbox_git_differs',
        `Edits were left in a new stash of ${quote(repository, 1000)}. In the sandbox, stashing stops half way at a changed file ` +
          `that is read-only or hidden. If you miss them, run \`git add -u\` and \`git stash apply ${stash.slice(0, 12)}\` outside.`,
      );
    }
  }

  return () => reportStashes().then(reportConfigWrite);
}

async function listStashes(repository: string): Promise<string[]> {
  const log = await readSmallFile(join(repository, 'logs/refs/stash'));
  return [...log.matchAll(/^[\da-f]+ ([\da-f]+) /gm)].map(([, id = '']) => id);
}

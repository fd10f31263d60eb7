import { lstat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { readPlainFile } from './ignore-rules.js';
import { toText } from './private-git.js';

/** The user's repository around a workspace. We only read these two of its files, and never run git in it. */
export interface Repository {
  readonly top: string;
  readonly indexFile: string;
  readonly excludeFile: string;
}

export async function findRepository(workspace: string): Promise<Repository | undefined> {
  for (let top = workspace; ; top = dirname(top)) {
    const entry = join(top, '.git');
    if (await lstat(entry).catch(() => undefined)) {
      // In a worktree or a submodule, `.git` is a file that names the folder.
      const own = resolve(top, /^gitdir: (.+)/.exec(toText(await readPlainFile(entry)))?.[1] ?? '.git');
      const common = resolve(own, toText(await readPlainFile(join(own, 'commondir'))).trim());
      return { top, indexFile: join(own, 'index'), excludeFile: join(common, 'info/exclude') };
    }
    if (top === dirname(top)) return undefined;
  }
}

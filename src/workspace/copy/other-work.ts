import { writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { listGitFolders, readSmallFile, readStart } from '../../sandbox/files/git.js';
import { entriesOf } from '../../sandbox/files/trace-path.js';
import { sha256 } from '../../support/digest.js';
import { readHead } from '../git-head.js';
import type { PrivateCopy } from './private-copy.js';
import { hasUnrecordedWork } from './unrecorded-work.js';

const MAX_REFS_BYTES = 64 * 2 ** 20;
const DELIVERED_FILE = 'delivered-head';

/** Whether the copy has work that `apply()` does not bring back: in its git folders, or in files that no snapshot has. */
export async function hasOtherWork(copy: PrivateCopy, isRecorded: (path: string) => boolean): Promise<boolean> {
  const delivered = await readSmallFile(join(copy.folder, DELIVERED_FILE));
  const known = new Set([...copy.record.refs, delivered]);
  const gitFolders = [join(copy.top, '.git'), join(copy.path, '.git')].concat(
    copy.record.gitFolders.map((path) => join(copy.top, path)),
  );
  const refs = await readRefs(copy.top, gitFolders);
  return refs.some((ref) => !known.has(ref)) || (await hasUnrecordedWork(copy, isRecorded, delivered !== ''));
}

/** Once the files have been brought back, the commits that led to them are no reason to keep the copy. */
export async function noteDelivery({ top, folder }: PrivateCopy): Promise<void> {
  const [name = '', id = ''] = (await readHead(top))?.replace(/^(\w+)$/, 'HEAD $1').split(' ') ?? [];
  await writeFile(join(folder, DELIVERED_FILE), digestOf('.git', name, id));
}

function digestOf(gitFolder: string, ref: string, id: string): string {
  return sha256([gitFolder, ref, id].join('\0')).slice(0, 16);
}

/** A digest for each branch, tag, stash and detached HEAD. It reads files, since git would run what the agent configured. */
export async function readRefs(top: string, gitFolders: readonly string[]): Promise<string[]> {
  const digests = new Set<string>();
  for (const folder of new Set(gitFolders.flatMap(listGitFolders))) {
    const read = async (name: string): Promise<string> => `${await readStart(join(folder, name), MAX_REFS_BYTES)}`;
    const refs = new Map<string, string>();
    for (const [, id = '', name = ''] of (await read('packed-refs')).matchAll(/^(\w+) (.+)/gm)) refs.set(name, id);
    for (const name of ['HEAD', 'reftable/tables.list', ...listLooseRefs(folder, 'refs')])
      refs.set(name, (await read(name)).trim());
    // Only the newest stash has a ref.
    for (const [, id = ''] of (await read('logs/refs/stash')).matchAll(/^\w+ (\w+)/gm)) refs.set(`stash ${id}`, id);
    for (const [name, id] of refs) {
      if (id === '' || id.startsWith('ref:') || name.startsWith('refs/remotes/')) continue;
      digests.add(digestOf(relative(top, folder), name, id));
    }
  }
  return [...digests];
}

function listLooseRefs(gitFolder: string, path: string): string[] {
  if (path === 'refs/remotes') return [];
  return entriesOf(join(gitFolder, path)).flatMap((entry) =>
    entry.isDirectory() ? listLooseRefs(gitFolder, `${path}/${entry.name}`) : `${path}/${entry.name}`,
  );
}

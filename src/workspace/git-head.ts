import { join } from 'node:path';
import { findRepository, readSmallFile, readStart } from '../sandbox/files/git.js';

const MAX_PACKED_REFS_BYTES = 64 * 2 ** 20;

/** A text that changes when HEAD names another branch or commit. It reads files, so none of the repository's config runs. */
export async function readHead(folder: string): Promise<string | undefined> {
  const repository = await findRepository(folder);
  if (!repository) return undefined;
  const head = (await readSmallFile(join(repository.own, 'HEAD'))).trim();
  const branch = /^ref: (.+)/.exec(head)?.[1];
  if (branch === undefined) return head;
  const loose = (await readSmallFile(join(repository.common, branch))).trim();
  return `${branch} ${loose || (await readPacked(repository.common, branch))}`;
}

async function readPacked(gitFolder: string, branch: string): Promise<string> {
  const packed = await readStart(join(gitFolder, 'packed-refs'), MAX_PACKED_REFS_BYTES);
  const end = packed.indexOf(` ${branch}\n`);
  return end < 0 ? '' : packed.toString('latin1', packed.lastIndexOf('\n', end) + 1, end);
}

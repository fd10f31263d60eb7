import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { findRepository, readSmallFile, readStart } from '../../sandbox/files/git.js';
import { isWithin } from '../../sandbox/files/mounts.js';

const MAX_PACKED_BYTES = 2 ** 26;

/** The commits of a copy's branches and stash, and that of its HEAD. Git is not run, since the agent wrote its config. */
export async function readTips(path: string, copyFolder: string): Promise<{ tips: string[]; head?: string }> {
  const repository = await findRepository(path);
  if (!repository || !isWithin(copyFolder, repository.common)) return { tips: [] };
  const { common } = repository;
  const packed = (await readStart(join(common, 'packed-refs'), MAX_PACKED_BYTES)).toString();
  const tips = new Map(
    [...packed.matchAll(/^(\w+) refs\/(heads\/.+|stash)$/gm)].map(([, id = '', name]) => [name, id]),
  );
  for (const name of ['stash', ...(await listRefs(join(common, 'refs'), 'heads'))]) {
    const id = (await readSmallFile(join(common, 'refs', name))).trim();
    if (id) tips.set(name, id);
  }
  const head = (await readSmallFile(join(repository.own, 'HEAD'))).trim();
  return { tips: [...tips.values()], head: tips.get(head.replace('ref: refs/', '')) ?? head };
}

async function listRefs(refs: string, folder: string): Promise<string[]> {
  const names: string[] = [];
  for (const entry of await readdir(join(refs, folder), { withFileTypes: true }).catch(() => [])) {
    const name = `${folder}/${entry.name}`;
    names.push(...(entry.isDirectory() ? await listRefs(refs, name) : [name]));
  }
  return names;
}

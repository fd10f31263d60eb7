import { basename, delimiter, dirname, join } from 'node:path';
import type { UserFolders } from '../home/user-folders.js';
import { readStart, realFrom } from './git.js';
import type { Mounts } from './mounts.js';
import { entriesOf, look } from './trace-path.js';

const MAX_RECORD_BYTES = 2 ** 23;

export interface StoreRequest {
  readonly workspace: string;
  readonly user: UserFolders;
  /** The agent's HOME. */
  readonly home: string;
  readonly env: Readonly<Record<string, string>>;
  addFile(name: string, content: string): string;
}

/**
 * Gives pnpm a store of its own, at the path that the user's has: pnpm refuses a `node_modules` that came from any
 * other path. Left to itself it would put a store in the workspace, which is a file system apart. Returns variables to set.
 */
export async function placePnpmStore(mounts: Mounts, request: StoreRequest): Promise<Record<string, string>> {
  const { workspace, user, home, env } = request;
  const searchPath = (env.PATH ?? '').split(delimiter);
  if (!look(join(workspace, 'pnpm-lock.yaml')) && !searchPath.some((folder) => look(join(folder, 'pnpm')))) return {};

  const pnpmHome =
    searchPath.find((folder) => folder.startsWith('/') && isPnpmHome(folder)) ??
    user.locate({ path: '.local/share/pnpm', variable: 'PNPM_HOME' });
  const store = (await readRecordedStore(workspace)) ?? join(pnpmHome, 'store');
  const real = realFrom('/', store) ?? store;
  const above = mounts.above(real);
  if (!above || (mounts.accessTo(real) === 'read' && above.path !== real && isStore(real)))
    mounts.add({ kind: 'empty', path: real });

  // Up to version 10 pnpm reads only npm's variables, of which npm would warn.
  const path = join(home, '.config/pnpm/rc');
  if (mounts.above(path)?.path === home && !mounts.accessTo(path))
    mounts.add({ kind: 'read', path, source: request.addFile('pnpmrc', `store-dir=${JSON.stringify(store)}\n`) });
  return { pnpm_config_store_dir: env.pnpm_config_store_dir ?? store };
}

export function isPnpmHome(folder: string): boolean {
  return /^\.?pnpm$/.test(basename(folder)) ? !folder.includes('/node_modules/') : isStore(join(folder, 'store'));
}

function isStore(folder: string): boolean {
  return entriesOf(folder).some(({ name }) => /^v\d+$/.test(name) && look(join(folder, name, 'files')));
}

/** The store that the workspace's packages came from. The record is YAML or JSON, by pnpm's version. */
async function readRecordedStore(workspace: string): Promise<string | undefined> {
  const record = await readStart(join(workspace, 'node_modules/.modules.yaml'), MAX_RECORD_BYTES);
  const versioned = /^ *"?storeDir"?: ["']?(\/[^"'\n\0]+\/v\d+)["',\r]*$/m.exec(record.toString())?.[1];
  return versioned && isStore(dirname(versioned)) ? dirname(versioned) : undefined;
}

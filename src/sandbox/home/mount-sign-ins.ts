import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { identityOf } from '../../process/file-lock.js';
import { guard } from '../../process/supervisor.js';
import { ignore } from '../../support/cleanup.js';
import { sha256 } from '../../support/digest.js';
import { withPinnedPath } from '../../support/pinned-folder.js';
import { isWithin, type Mounts } from '../files/mounts.js';
import type { Lifecycle } from '../lifecycle.js';
import type { StateFolder } from '../needs.js';
import { removeLastingCopies } from './lasting-copies.js';
import { beginUse, endUse, type SignInFile, type SignInUse, sharedFilesOf, syncUse } from './shared-sign-in.js';
import { warnOfFailure } from './sign-in-copy.js';
import type { UserFolders } from './user-folders.js';

const SYNC_MS = 2000;

export interface SignInRequest extends Lifecycle {
  readonly folder: StateFolder;
  /** The real path of the private HOME. */
  readonly home: string;
}

export interface MountedSignIns {
  /** Variables to set for the agent. */
  readonly env: Readonly<Record<string, string>>;
  /** It never rejects. */
  sync(): Promise<void>;
}

/** Shows the agent the shared copy of one folder's sign-ins, and keeps it in step with the user's until cleanup. */
export async function mountSignIns(mounts: Mounts, user: UserFolders, request: SignInRequest): Promise<MountedSignIns> {
  const { folder, home, warn, addCleanup } = request;
  const { signIns = [], signInFolders = [], signInVariables = {} } = folder;
  const inside = join(user.home, '.acp-host-sign-ins', sha256(folder.path).slice(0, 16));
  const files = signIns.map((name): SignInFile => {
    const link = { path: join(home, folder.path, name), target: join(inside, name) };
    const isInLinkedFolder = signInFolders.some((linked) => isWithin(linked, name));
    return { name, original: user.locateSignIn(folder, name), ...(!isInLinkedFolder && { link }) };
  });
  const sandboxes = dirname(dirname(home));
  const store = join(sandboxes, '.sign-ins', sha256(files.map(({ original }) => original).join('\0')).slice(0, 16));
  const use: SignInUse = { version: 1, store, id: `${identityOf(process.pid)}.${crypto.randomUUID()}`, files };

  const stopGuarding = guard({ signIns: use });
  addCleanup(() => endUse(use, warn).then(stopGuarding));
  await beginUse(use, warn, async () => {
    for (const { name, original } of files) {
      await removeLastingCopies(sandboxes, join(folder.path, name), original, warn).catch((error) =>
        warnOfFailure(original, error, warn),
      );
    }
  });

  mounts.add({ kind: 'write', path: inside, source: sharedFilesOf(store) });
  // These are links and not mounts, since another agent can swap what is in the shared folder.
  for (const name of signInFolders) {
    await withPinnedPath(join(sharedFilesOf(store), name, 'any'), { createFolders: true }, async () => {}).catch(
      ignore,
    );
    mounts.add({ kind: 'link', path: join(user.home, folder.path, name), target: join(inside, name) });
  }

  let isNew = true;
  function sync(): Promise<void> {
    const synced = syncUse(use, warn, isNew);
    isNew = false;
    return synced.catch((error) => warnOfFailure(user.locate(folder), error, warn));
  }
  // The copies are made while the sandbox starts. A later call waits for this one.
  void sync();
  const timer = setInterval(sync, SYNC_MS).unref();
  addCleanup(() => clearInterval(timer));
  const moved = Object.entries(signInVariables).map(([variable, name]) => [variable, join(inside, name)]);
  return { env: files.some(({ original }) => existsSync(original)) ? Object.fromEntries(moved) : {}, sync };
}

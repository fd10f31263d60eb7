import { join } from 'node:path';
import * as z from 'zod';
import { codeOf, messageOf } from '../support/errors.js';
import { parseOptions } from '../support/options.js';
import { escapeControls, quote } from '../support/text.js';
import { AcpRegistryError } from './errors.js';
import type { AcpFileChange } from './files.js';
import { type AcpInstallation, type AcpInstallationName, Layout } from './layout.js';
import { type AcpInstallationReceipt, findChanges, readReceipt, requireIntact, type StoredReceipt } from './receipt.js';
import { type AcpHeldReference, type AcpInstallationReference, References } from './references.js';

/** All that can be done with the agents in a store, short of installing one. */
export interface Installations {
  readonly root: string;
  /** By ID, and within an ID from the highest version down. */
  list(): Promise<AcpInstallation[]>;
  read(name: AcpInstallationName): Promise<AcpInstallationReceipt>;
  /** Hashes every file, and lists those that differ from the record. An intact agent has none. */
  verify(name: AcpInstallationName, options?: { readonly signal?: AbortSignal }): Promise<AcpFileChange[]>;
  /** Keeps an installation in place until `release`. */
  acquire(name: AcpInstallationName): Promise<AcpInstallationReference>;
  /** Checks that no file has changed, and tells how to start the agent. It uses no network. */
  resolveLaunch(
    reference: AcpInstallationReference,
    options?: { readonly signal?: AbortSignal },
  ): Promise<AcpLaunchRecipe>;
  /** Call it once every process of the agent has closed. A second call does nothing. */
  release(reference: AcpInstallationReference): Promise<void>;
  /** Who holds an installation. Release a reference whose owner is dead to clear it. */
  listReferences(name: AcpInstallationName): Promise<AcpHeldReference[]>;
  /** Deletes an installation, unless a reference is held. */
  remove(name: AcpInstallationName): Promise<AcpInstallation>;
}

/** How to start an installed agent. */
export interface AcpLaunchRecipe {
  /** An absolute path. */
  readonly executable: string;
  readonly args: readonly string[];
  /** Only the variables that the catalog names. Add HOME, PATH and whatever else the agent may have. */
  readonly env: Readonly<Record<string, string>>;
}

const nameSchema = z.object({ id: z.string(), version: z.string().optional() });

/** `root` is an absolute path. */
export function installationsIn(root: string): Installations {
  const layout = new Layout(root);
  const references = new References(layout);

  function withInstallation<T>(name: AcpInstallationName, work: (found: AcpInstallation) => Promise<T>): Promise<T> {
    return inStore(root, async () => {
      const found = await layout.find(parseOptions(nameSchema, name, 'installation name'));
      if (!found) throw notInstalled(name);
      return work(found).catch(async (error: unknown) => {
        const removedMeanwhile =
          codeOf(error) === 'ENOENT' && (await layout.find(found))?.installationId !== found.installationId;
        throw removedMeanwhile ? notInstalled(name) : error;
      });
    });
  }

  async function resolveLaunch(installation: AcpInstallation, signal?: AbortSignal): Promise<AcpLaunchRecipe> {
    return recipeOf(installation, await requireIntact(installation, signal));
  }

  async function remove(installation: AcpInstallation): Promise<AcpInstallation> {
    if (!(await layout.withdraw(installation))) throw inUse(installation, await references.list(installation));
    await layout.discard(installation);
    await layout.sweep();
    return installation;
  }

  return {
    root,
    list: () => inStore(root, () => layout.list()),
    read: (name) => withInstallation(name, readReceipt),
    verify: (name, { signal } = {}) => withInstallation(name, (found) => findChanges(found, signal)),
    acquire: (name) => withInstallation(name, (found) => references.add(found)),
    resolveLaunch: (reference, { signal } = {}) =>
      inStore(root, () => resolveLaunch(references.require(reference), signal)),
    release: (reference) => inStore(root, () => references.delete(reference)),
    listReferences: (name) => withInstallation(name, (found) => references.list(found)),
    remove: (name) => withInstallation(name, remove),
  };
}

export function recipeOf(
  { directory }: AcpInstallation,
  { plan, executable, interpreter }: StoredReceipt,
): AcpLaunchRecipe {
  const { args, env } = plan.distribution;
  const path = join(directory, executable);
  return interpreter ? { executable: process.execPath, args: [path, ...args], env } : { executable: path, args, env };
}

/** Runs `work`, and reports a failure of the file system as one of the store. */
export async function inStore<T>(root: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    if (!(cause instanceof Error && 'syscall' in cause)) throw cause;
    const reason = escapeControls(messageOf(cause));
    const message = `The store ${quote(root, 1024)} cannot be used: ${reason}. Check its permissions and free space.`;
    throw new AcpRegistryError('registry_store_failed', message, { cause });
  }
}

function notInstalled({ id, version }: AcpInstallationName): AcpRegistryError {
  const name = quote(version === undefined ? id : `${id}@${version}`);
  return new AcpRegistryError('registry_not_installed', `${name} is not installed.`);
}

function inUse({ id, version }: AcpInstallation, held: readonly AcpHeldReference[]): AcpRegistryError {
  const holders = held
    .slice(0, 5)
    .map(({ referenceId, pid, owner }) => `${referenceId} (process ${pid ?? '?'}, ${owner})`);
  return new AcpRegistryError(
    'registry_installation_in_use',
    `${id}@${version} is held by ${holders.join(', ') || 'a reference'}. ` +
      'Close its sessions, or release the references of owners that are gone.',
  );
}

import { resolve } from 'node:path';
import { codeOf, messageOf } from '../support/errors.js';
import { defaultFolders } from './default-folders.js';
import { AcpRegistryError } from './errors.js';
import { type AcpLaunchRecipe, type Installations, installationsIn, recipeOf } from './installations.js';
import type { AcpInstallation } from './layout.js';
import { readStoredReceipt } from './receipt.js';

/** An agent of the user's store that is chosen, and not yet held. */
export interface InstalledProgram extends AcpLaunchRecipe {
  readonly directory: string;
  /** Checks the agent's files, and keeps them from being removed until the function that it returns is called. */
  hold(signal: AbortSignal | undefined): Promise<() => Promise<void>>;
}

/** The store that `acp-host agents install` fills. */
export function userInstallations(): Installations {
  return installationsIn(resolve(defaultFolders().store));
}

export async function readInstalledProgram(installation: AcpInstallation): Promise<InstalledProgram> {
  const store = userInstallations();
  function withRemedy(error: unknown): never {
    if (codeOf(error) !== 'registry_installation_changed') throw error;
    const name = `${installation.id}@${installation.version}`;
    const message = `${messageOf(error)} Run: acp-host agents remove ${name} && acp-host agents install ${name}`;
    throw new AcpRegistryError('registry_installation_changed', message, { cause: error });
  }
  return {
    ...recipeOf(installation, await readStoredReceipt(installation).catch(withRemedy)),
    directory: installation.directory,
    async hold(signal) {
      const reference = await store.acquire(installation);
      const release = (): Promise<void> => store.release(reference);
      try {
        // If this version was installed again meanwhile, the chosen files are gone and the launch fails.
        await store.resolveLaunch(reference, { signal });
        return release;
      } catch (error) {
        await release();
        return withRemedy(error);
      }
    },
  };
}

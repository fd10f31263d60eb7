import { resolve } from 'node:path';
import { defaultFolders } from './default-folders.js';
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
  return {
    ...recipeOf(installation, await readStoredReceipt(installation)),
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
        throw error;
      }
    },
  };
}

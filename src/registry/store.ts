import { resolve } from 'node:path';
import * as z from 'zod';
import { defaultFolders } from '../installations/default-folders.js';
import { type Installations, inStore, installationsIn } from '../installations/installations.js';
import type { AcpInstallPlan } from '../installations/plan.js';
import type { AcpInstallationReceipt } from '../installations/receipt.js';
import { parseOptions } from '../support/options.js';
import { install } from './install/install.js';
import { type AcpInstallationLimits, type AcpInstallOptions, limitsSchema } from './install/options.js';

/** A folder of installed agents. Any number of processes may use it at once. */
export interface AcpInstallationStore extends Installations {
  /** Installs a plan, wholly or not at all. If it is installed already, returns that receipt. */
  install(plan: AcpInstallPlan, options?: AcpInstallOptions): Promise<AcpInstallationReceipt>;
}

/** Where a store is, and what it accepts. */
export interface AcpInstallationStoreOptions {
  /** Default: `agents` in the user's data folder for acp-host. The first installation creates it. */
  readonly root?: string;
  readonly limits?: AcpInstallationLimits;
}

const optionsSchema = z.strictObject({
  root: z
    .string()
    .min(1)
    .default(() => defaultFolders().store),
  limits: limitsSchema.prefault({}),
});

/** Opens a store. It holds nothing open, so there is nothing to close. */
export async function openAcpInstallationStore(
  options: AcpInstallationStoreOptions = {},
): Promise<AcpInstallationStore> {
  const settings = parseOptions(optionsSchema, options, 'store options');
  const root = resolve(settings.root);
  return {
    ...installationsIn(root),
    install: (plan, installOptions = {}) => inStore(root, () => install(root, settings.limits, plan, installOptions)),
  };
}

import { join } from 'node:path';
import { AcpRegistryError, limitExceeded } from '../../installations/errors.js';
import { InstalledFiles } from '../../installations/files.js';
import { type AcpInstallation, Layout } from '../../installations/layout.js';
import type { AcpInstallPlan } from '../../installations/plan.js';
import { type AcpInstallationReceipt, readReceipt, requireIntact, writeReceipt } from '../../installations/receipt.js';
import { ignore } from '../../support/cleanup.js';
import { withSignal } from '../../support/deadline.js';
import { parseOptions } from '../../support/options.js';
import { quote } from '../../support/text.js';
import { parsePlan } from '../catalog/plan.js';
import { currentAcpTarget } from '../catalog/target.js';
import { type AcpInstallOptions, installOptionsSchema, type Limits } from './options.js';
import { SizeCounter } from './size-counter.js';
import { keepTrustedDigest, readTrustedDigest } from './trusted-digest.js';

/** Builds an installation in an unpublished folder, then publishes it. If two race, both return the first to finish. */
export async function install(
  root: string,
  limits: Limits,
  uncheckedPlan: AcpInstallPlan,
  options: AcpInstallOptions,
): Promise<AcpInstallationReceipt> {
  const settings = parseOptions(installOptionsSchema, options, 'install options');
  const plan = parsePlan(uncheckedPlan);
  requireThisTarget(plan);
  settings.signal?.throwIfAborted();
  const layout = new Layout(root);
  await layout.sweep();
  const existing = await layout.find(plan);
  if (existing) return adopt(existing, plan, settings.signal);

  const trusted = await readTrustedDigest(root, plan);
  // A launch needs no archive code, so only an installation loads it.
  const { preparePayload } = await import('./prepare.js');
  const draft = await layout.begin(plan.id, plan.version);
  let published = false;
  try {
    const ms = limits.installTimeoutMs;
    const error = (): Error => limitExceeded('The installation took too long', `${ms} ms`, 'limits.installTimeoutMs');
    await withSignal({ signals: [settings.signal], timeout: { ms, error } }, async (signal) => {
      const scratch = join(layout.dataFolder(draft), 'scratch');
      const job = { ...settings, limits, signal, scratch, trusted, payload: draft.directory };
      const installed = await preparePayload(plan.distribution, job);
      job.onProgress?.({ phase: 'record' });
      const files = await new InstalledFiles(draft.directory, signal).record(new SizeCounter(limits));
      await writeReceipt(draft, plan, installed, files);
      signal.throwIfAborted();
    });
    const receipt = await readReceipt(draft);
    published = await layout.publish(draft);
    if (published && !trusted) await keepTrustedDigest(root, receipt);
    if (published) return receipt;
  } finally {
    // What cannot be deleted now is swept later.
    if (!published) await layout.discard(draft).catch(ignore);
  }

  const winner = await layout.find(plan);
  if (winner) return adopt(winner, plan, settings.signal);
  const message = `The place of ${plan.id}@${plan.version} in the store was taken. Try again, or clear it of other files.`;
  throw new AcpRegistryError('registry_store_failed', message);
}

async function adopt(
  installation: AcpInstallation,
  plan: AcpInstallPlan,
  signal: AbortSignal | undefined,
): Promise<AcpInstallationReceipt> {
  if ((await requireIntact(installation, signal)).plan.digest === plan.digest) return readReceipt(installation);
  const message = `${plan.id}@${plan.version} is already installed, from an entry that differs. Remove it first.`;
  throw new AcpRegistryError('registry_version_conflict', message);
}

function requireThisTarget({ id, target }: AcpInstallPlan): void {
  const here = currentAcpTarget();
  if (process.platform === 'win32') {
    throw new AcpRegistryError('registry_distribution_unavailable', 'Agents can be installed only on Linux and macOS.');
  }
  if (target === here) return;
  const message = `The plan for ${id} is for ${quote(target)}, and this machine is ${here}. Make one for this machine.`;
  throw new AcpRegistryError('registry_plan_invalid', message);
}

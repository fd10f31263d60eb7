import { realpath } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { quote } from '../../support/text.js';
import { relativePath } from '../catalog/distribution.js';
import { type AcpInstallPlan, planSchema } from '../catalog/plan.js';
import { AcpRegistryError } from '../errors.js';
import type { Installed, Job } from '../install/options.js';
import { SizeCounter } from '../install/size-counter.js';
import { readRecord, writeRecord } from '../records.js';
import { type AcpFileChange, filesSchema, InstalledFiles } from './files.js';
import type { AcpInstallation } from './layout.js';

/** What was installed, and when. */
export interface AcpInstallationReceipt extends AcpInstallation {
  readonly plan: AcpInstallPlan;
  readonly installedAt: string;
  /** The checksum of the archive that was received, whether or not the catalog gave one. */
  readonly archiveSha256?: string;
}

const receiptSchema = z.object({
  formatVersion: z.literal(1),
  plan: planSchema,
  installedAt: z.iso.datetime(),
  executable: relativePath,
  interpreter: z.literal('node').optional(),
  archiveSha256: z.string().optional(),
  boundTo: z.string().optional(),
});

const REINSTALL = 'Remove the agent and install it again.';
const receiptPath = ({ directory }: AcpInstallation): string => join(directory, '../receipt.json');
const filesPath = ({ directory }: AcpInstallation): string => join(directory, '../files.json');

export async function writeReceipt(
  installation: AcpInstallation,
  plan: AcpInstallPlan,
  installed: Installed,
  job: Job,
): Promise<void> {
  job.onProgress?.({ phase: 'record' });
  const files = await new InstalledFiles(installation.directory, job.signal).record(new SizeCounter(job.limits));
  await writeRecord(filesPath(installation), { files });
  await writeRecord(receiptPath(installation), { plan, installedAt: new Date().toISOString(), ...installed });
}

export async function readReceipt(installation: AcpInstallation): Promise<AcpInstallationReceipt> {
  const { plan, installedAt, archiveSha256 } = await readRecord(receiptPath(installation), receiptSchema, REINSTALL);
  return { ...installation, plan, installedAt, archiveSha256 };
}

/** Reads every file, and lists how the installation differs from what was recorded. */
export async function findChanges(installation: AcpInstallation, signal?: AbortSignal): Promise<AcpFileChange[]> {
  return (await inspect(installation, 'full', signal)).changes;
}

/** The check before a launch. Returns the stored receipt, or throws if a file has changed. */
export async function requireIntact(
  installation: AcpInstallation,
  signal?: AbortSignal,
): Promise<z.output<typeof receiptSchema>> {
  const { receipt, changes } = await inspect(installation, 'quick', signal);
  const [first] = changes;
  if (!first) return receipt;
  const others = changes.length > 1 ? `, and ${changes.length - 1} more` : '';
  throw changed(installation, `${quote(first.path)} is ${first.change}${others}`);
}

async function inspect(
  installation: AcpInstallation,
  depth: 'quick' | 'full',
  signal: AbortSignal | undefined,
): Promise<{ receipt: z.output<typeof receiptSchema>; changes: AcpFileChange[] }> {
  const receipt = await readRecord(receiptPath(installation), receiptSchema, REINSTALL);
  const { files } = await readRecord(filesPath(installation), filesSchema, REINSTALL);
  const changes = await new InstalledFiles(installation.directory, signal).compare(files, depth);
  if (changes.length === 0 && receipt.boundTo && receipt.boundTo !== (await realpath(installation.directory))) {
    throw changed(installation, 'its Python environment was moved');
  }
  return { receipt, changes };
}

function changed({ id, version }: AcpInstallation, how: string): AcpRegistryError {
  const message = `${id}@${version} has changed since it was installed: ${how}. ${REINSTALL}`;
  return new AcpRegistryError('registry_installation_changed', message);
}

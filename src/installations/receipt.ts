import { realpath } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { quote } from '../support/text.js';
import { relativePath } from './distribution.js';
import { AcpRegistryError } from './errors.js';
import { type AcpFileChange, type FileRecord, filesSchema, InstalledFiles } from './files.js';
import type { AcpInstallation } from './layout.js';
import { type AcpInstallPlan, planSchema } from './plan.js';
import { readRecord, writeRecord } from './records.js';

/** What was installed, and when. */
export interface AcpInstallationReceipt extends AcpInstallation {
  readonly plan: AcpInstallPlan;
  readonly installedAt: string;
  /** The checksum of the archive that was received, whether or not the catalog gave one. */
  readonly archiveSha256?: string;
  /** Present if a package was installed with `allowScripts`. */
  readonly scriptsAllowed?: true;
}

/** What an installer tells the receipt. */
export interface Installed {
  /** Relative to the payload. */
  readonly executable: string;
  readonly interpreter?: 'node';
  readonly archiveSha256?: string;
  readonly scriptsAllowed?: true;
  /** Set when the installed files contain their own absolute path, and so cannot be moved. */
  readonly boundTo?: string;
}

const receiptSchema = z.object({
  formatVersion: z.literal(1),
  plan: planSchema,
  installedAt: z.iso.datetime(),
  executable: relativePath,
  interpreter: z.literal('node').optional(),
  archiveSha256: z.string().optional(),
  scriptsAllowed: z.literal(true).optional(),
  boundTo: z.string().optional(),
});
export type StoredReceipt = z.output<typeof receiptSchema>;

const REINSTALL = 'Remove the agent and install it again.';
const receiptPath = ({ directory }: AcpInstallation): string => join(directory, '../receipt.json');
const filesPath = ({ directory }: AcpInstallation): string => join(directory, '../files.json');

export async function writeReceipt(
  installation: AcpInstallation,
  plan: AcpInstallPlan,
  installed: Installed,
  files: readonly FileRecord[],
): Promise<void> {
  await writeRecord(filesPath(installation), { files });
  await writeRecord(receiptPath(installation), { plan, installedAt: new Date().toISOString(), ...installed });
}

/** The receipt as it is stored. It does not look at the agent's files. */
export function readStoredReceipt(installation: AcpInstallation): Promise<StoredReceipt> {
  return readRecord(receiptPath(installation), receiptSchema, REINSTALL);
}

export async function readReceipt(installation: AcpInstallation): Promise<AcpInstallationReceipt> {
  const { plan, installedAt, archiveSha256, scriptsAllowed } = await readStoredReceipt(installation);
  return { ...installation, plan, installedAt, archiveSha256, ...(scriptsAllowed && { scriptsAllowed }) };
}

/** Reads every file, and lists how the installation differs from what was recorded. */
export async function findChanges(installation: AcpInstallation, signal?: AbortSignal): Promise<AcpFileChange[]> {
  return (await inspect(installation, 'full', signal)).changes;
}

/** The check before a launch. Returns the stored receipt, or throws if a file has changed. */
export async function requireIntact(installation: AcpInstallation, signal?: AbortSignal): Promise<StoredReceipt> {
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
): Promise<{ receipt: StoredReceipt; changes: AcpFileChange[] }> {
  const receipt = await readStoredReceipt(installation);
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

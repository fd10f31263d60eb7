// The checksum of a download that the catalog has none for. It outlives the installation, so that a version
// which was accepted once cannot come back with other content.
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import type { AcpInstallPlan } from '../../installations/plan.js';
import type { AcpInstallationReceipt } from '../../installations/receipt.js';
import { readRecord, writeRecord } from '../../installations/records.js';
import type { Job } from './options.js';

const recordSchema = z.object({ formatVersion: z.literal(1), sha256: z.string().regex(/^[0-9a-f]{64}$/) });

export async function readTrustedDigest(root: string, plan: AcpInstallPlan): Promise<Job['trusted']> {
  const file = fileOf(root, plan);
  if (plan.distribution.kind !== 'binary' || !existsSync(file)) return undefined;
  const { sha256 } = await readRecord(file, recordSchema, 'Delete it, and decide again whether to trust the download.');
  return { sha256, file };
}

/** Does nothing if the catalog gave a checksum, or for a package. */
export async function keepTrustedDigest(root: string, receipt: AcpInstallationReceipt): Promise<void> {
  const { plan, archiveSha256, installedAt } = receipt;
  if (plan.distribution.kind !== 'binary' || plan.distribution.sha256) return;
  const file = fileOf(root, plan);
  await mkdir(dirname(file), { recursive: true });
  await writeRecord(file, { sha256: archiveSha256, trustedAt: installedAt });
}

/** Each platform has an archive of its own, and machines of several kinds may share a home folder. */
function fileOf(root: string, { id, version, target }: AcpInstallPlan): string {
  return join(root, 'trusted', target, `${id}@${version}.json`);
}

import { createHash } from 'node:crypto';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { BinaryDistribution } from '../../installations/distribution.js';
import { AcpRegistryError } from '../../installations/errors.js';
import type { Installed } from '../../installations/receipt.js';
import { withSignal } from '../../support/deadline.js';
import { codeOf, messageOf, namingFile } from '../../support/errors.js';
import { escapeControls, quote } from '../../support/text.js';
import { describeUrl, download, downloadFailed } from '../download/download.js';
import { ArchiveGuard } from './archive-guard.js';
import type { Job } from './options.js';
import { unpackTar } from './unpack-tar.js';
import { unpackZip } from './unpack-zip.js';

/** Error codes that mean a problem with the disk, not with the archive. */
const DISK_ERRORS: readonly unknown[] = ['ENOSPC', 'EDQUOT', 'EROFS', 'EIO', 'EACCES', 'EMFILE'];

/** Downloads an archive, checks it, and only then unpacks it. */
export async function installBinary(distribution: BinaryDistribution, job: Job): Promise<Installed> {
  const { sha256: expected, executable } = distribution;
  const url = new URL(distribution.archive);
  if (expected === undefined && !job.trusted && !job.allowMissingChecksum) {
    throw new AcpRegistryError(
      'registry_checksum_missing',
      `The catalog has no checksum for ${describeUrl(url)}. To trust what is there now, set allowMissingChecksum.`,
    );
  }

  const path = join(job.scratch, 'download');
  const { sha256, bytes } = await save(url, path, job);
  if (expected !== undefined && sha256 !== expected) {
    throw new AcpRegistryError(
      'registry_checksum_mismatch',
      `${describeUrl(url)} has the SHA-256 ${sha256}, but the catalog says ${expected}. ` +
        'Nothing was installed. Try again; if it happens again, tell the publisher.',
    );
  }
  if (job.trusted && sha256 !== job.trusted.sha256) {
    throw new AcpRegistryError(
      'registry_checksum_mismatch',
      `${describeUrl(url)} has the SHA-256 ${sha256}, but this version had ${job.trusted.sha256} when you trusted it. ` +
        `Nothing was installed. If the publisher confirms the change, delete ${quote(job.trusted.file, 1024)}.`,
    );
  }

  try {
    await unpack(distribution, path, bytes, job);
  } catch (cause) {
    job.signal.throwIfAborted();
    if (cause instanceof AcpRegistryError || DISK_ERRORS.includes(codeOf(cause))) throw cause;
    const reason = escapeControls(messageOf(cause).slice(0, 400));
    const message = `${describeUrl(url)} cannot be unpacked as ${distribution.format}: ${reason}. Tell its publisher.`;
    throw new AcpRegistryError('registry_archive_invalid', message, { cause });
  }
  return { executable, archiveSha256: sha256 };
}

async function save(url: URL, path: string, job: Job): Promise<{ sha256: string; bytes: number }> {
  const { maxDownloadBytes, maxRedirects, stallTimeoutMs } = job.limits;
  const hash = createHash('sha256');
  let bytes = 0;
  const stalled = new AbortController();
  const timer = setTimeout(() => {
    stalled.abort(downloadFailed(url, `no data came for ${stallTimeoutMs} ms (limits.stallTimeoutMs)`));
  }, stallTimeoutMs);

  async function* chunks(signal: AbortSignal): AsyncGenerator<Uint8Array> {
    const bounds = { maxBytes: maxDownloadBytes, maxBytesOption: 'limits.maxDownloadBytes', maxRedirects, signal };
    for await (const piece of download(url, { ...bounds, allowInsecureHttp: job.allowInsecureHttp, env: job.env })) {
      timer.refresh();
      hash.update(piece.chunk);
      bytes = piece.receivedBytes;
      yield piece.chunk;
      job.onProgress?.({ phase: 'download', doneBytes: bytes, totalBytes: piece.totalBytes });
    }
  }

  try {
    await withSignal({ signals: [job.signal, stalled.signal] }, (signal) =>
      writeFile(path, chunks(signal)).catch(namingFile(path)),
    );
  } finally {
    clearTimeout(timer);
  }
  return { sha256: hash.digest('hex'), bytes };
}

async function unpack(
  { format, executable }: BinaryDistribution,
  path: string,
  bytes: number,
  job: Job,
): Promise<void> {
  if (format === 'raw') {
    const destination = join(job.payload, executable);
    await mkdir(dirname(destination), { recursive: true });
    return rename(path, destination);
  }
  const guard = new ArchiveGuard(job);
  if (format === 'zip') await unpackZip(path, guard, job);
  else await unpackTar({ path, format, bytes }, guard, job);
  await guard.createLinks();
}

import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import yauzl, { type Entry, type ZipFile } from 'yauzl';
import { namingFile } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { type ArchiveGuard, MAX_PATH_LENGTH, safeMode, unsafeEntry } from './archive-guard.js';
import type { Job } from './options.js';

const MADE_ON_UNIX = 3;
const UTF8_NAME = 0x800;
const TYPE_BITS = 0o170000;
const SYMBOLIC_LINK = 0o120000;

export async function unpackZip(archive: string, guard: ArchiveGuard, job: Job): Promise<void> {
  // yauzl validates the names that it decodes. We leave that to `ArchiveGuard`, so all archives give the same error.
  const zip = await yauzl.openPromise(archive, { decodeStrings: false, autoClose: false });
  try {
    let doneBytes = 0;
    for await (const entry of zip.eachEntry()) {
      job.signal.throwIfAborted();
      await unpackEntry(zip, entry, guard, job);
      doneBytes += entry.compressedSize;
      job.onProgress?.({ phase: 'unpack', doneBytes, totalBytes: zip.fileSize });
    }
  } finally {
    zip.close();
  }
}

async function unpackEntry(zip: ZipFile, entry: Entry, guard: ArchiveGuard, { payload, signal }: Job): Promise<void> {
  // Tools on Unix often write names in UTF-8 without the flag that says so.
  const flags = entry.versionMadeBy >> 8 === MADE_ON_UNIX ? UTF8_NAME : entry.generalPurposeBitFlag;
  const name = yauzl.getFileNameLowLevel(flags, entry.fileNameRaw, entry.extraFields, false);
  // yauzl fails an entry as soon as it outgrows the size that it declares.
  const path = guard.admit(name, entry.uncompressedSize);
  const destination = join(payload, path);
  const mode = entry.externalFileAttributes >>> 16;

  if (name.endsWith('/')) {
    await mkdir(destination, { recursive: true, mode: 0o755 });
  } else if ((mode & TYPE_BITS) === SYMBOLIC_LINK) {
    if (entry.uncompressedSize > MAX_PATH_LENGTH) throw unsafeEntry(path, 'is a link with too long a target');
    guard.addLink(path, await text(contentOf(zip, entry, name)));
  } else {
    await mkdir(dirname(destination), { recursive: true, mode: 0o755 });
    await writeFile(destination, contentOf(zip, entry, name), { mode: safeMode(mode), signal }).catch(
      namingFile(destination),
    );
  }
}

/** yauzl leaves the CRC to its caller. */
async function* contentOf(zip: ZipFile, entry: Entry, name: string): AsyncGenerator<Buffer> {
  let crc = 0;
  for await (const chunk of await zip.openReadStreamPromise(entry)) {
    crc = crc32(chunk, crc);
    yield chunk;
  }
  if (crc !== entry.crc32) throw new Error(`${quote(name)} fails its CRC check`);
}

import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { type ReadEntry, UnpackSync } from 'tar';
import unbzip2 from 'unbzip2-stream';
import { ignore } from '../../support/cleanup.js';
import { type ArchiveGuard, safeMode, unsafeEntry } from './archive-guard.js';
import type { Job } from './options.js';
import { SizeCounter } from './size-counter.js';

const PLAIN_TYPES = ['File', 'OldFile', 'ContiguousFile', 'Directory', 'Link'];
const NOT_PLAIN = 'is not a plain file, a folder or a link';

type Feed = (chunk: Buffer) => void;

/** Writes synchronously, a chunk at a time, so that nothing is still being written when a failure is cleaned up. */
export async function unpackTar(
  archive: { path: string; format: 'tar' | 'tar.gz' | 'tar.bz2'; bytes: number },
  guard: ArchiveGuard,
  job: Job,
): Promise<void> {
  let failure: unknown;
  let ended = false;
  const fail = (error: unknown): false => {
    failure ??= error;
    return false;
  };
  const unpack = new UnpackSync({
    cwd: job.payload,
    strict: true,
    preserveOwner: false,
    // tar's zstd decoder expands a whole chunk in memory, however large, before any limit is checked.
    zstd: false,
    filter(_path, entry) {
      try {
        return !failure && admit(entry as ReadEntry, guard);
      } catch (error) {
        return fail(error);
      }
    },
  });
  unpack.on('error', fail).on('eof', () => {
    ended = true;
  });
  // The parser skips entry types that it does not know, such as sparse files, without calling the filter.
  unpack.on('ignoredEntry', ({ path, type }: ReadEntry) => {
    if (type !== 'SymbolicLink') fail(unsafeEntry(path, NOT_PLAIN));
  });

  // Headers and padding belong to no entry, so the whole stream is counted against the limit too.
  const stream = new SizeCounter(job.limits);
  const feed: Feed = (chunk) => {
    stream.addBytes(chunk.length);
    if (!ended) unpack.write(chunk);
    if (failure) throw failure;
  };
  async function* read(): AsyncGenerator<Buffer> {
    let doneBytes = 0;
    for await (const chunk of createReadStream(archive.path, { signal: job.signal })) {
      yield chunk;
      doneBytes += chunk.length;
      job.onProgress?.({ phase: 'unpack', doneBytes, totalBytes: archive.bytes });
    }
  }

  try {
    if (archive.format === 'tar.bz2') await feedBzip2(read(), feed);
    else if (archive.format === 'tar') await feedAll(read(), feed);
    else await feedGzip(read(), feed);
  } finally {
    // After a failure, this closes the file that was being written.
    unpack.end();
  }
  if (failure) throw failure;
}

function admit(entry: ReadEntry, guard: ArchiveGuard): boolean {
  const path = guard.admit(entry.path, entry.size);
  if (entry.type === 'SymbolicLink') {
    guard.addLink(path, entry.linkpath ?? '');
    return false;
  }
  if (!PLAIN_TYPES.includes(entry.type)) throw unsafeEntry(path, NOT_PLAIN);
  if (entry.type === 'Link') guard.contain(entry.linkpath ?? '');
  entry.mode = entry.type === 'Directory' ? 0o755 : safeMode(entry.mode ?? 0);
  return true;
}

async function feedAll(chunks: AsyncIterable<Buffer>, feed: Feed): Promise<void> {
  for await (const chunk of chunks) feed(chunk);
}

async function feedGzip(chunks: AsyncIterable<Buffer>, feed: Feed): Promise<void> {
  const gunzip = createGunzip({ chunkSize: 2 ** 18 });
  // A failure of the pipeline destroys `gunzip`, and so reaches the loop that reads it.
  pipeline(chunks, gunzip).catch(ignore);
  await feedAll(gunzip, feed);
}

/** This decoder ignores back-pressure and queues all that a chunk expands to, so each block is taken as it comes. */
async function feedBzip2(chunks: AsyncIterable<Buffer>, feed: Feed): Promise<void> {
  let failure: unknown;
  const decoder = unbzip2();
  decoder.on('data', feed).on('error', (error) => {
    failure ??= error;
  });
  for await (const chunk of chunks) {
    decoder.write(chunk);
    if (failure) throw failure;
  }
  decoder.end();
  if (failure) throw failure;
}

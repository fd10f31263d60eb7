import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import type { BatchReport } from './copier.js';
import { source } from './copier-source.js';
import type { Entry } from './survey.js';

const MAX_THREADS = 4;
const MAX_BATCH_FILES = 512;
const MAX_BATCH_BYTES = 32 * 2 ** 20;

/** Copies files into folders that exist. Nothing is written any more once it has settled. */
export async function copyInThreads(
  files: readonly Entry[],
  refusesLinks: boolean,
  onCopied: (batch: readonly Entry[], wasAsListed: readonly boolean[]) => void,
  signal?: AbortSignal,
): Promise<void> {
  const batches = toBatches(files);
  const count = Math.min(batches.length, availableParallelism(), MAX_THREADS);
  // The host's own options for Node, such as a loader, are not meant for this script.
  const options = { eval: true, execArgv: [], env: {}, workerData: { refusesLinks } };
  const threads = Array.from({ length: count }, () => new Worker(source, options));
  async function keepBusy(thread: Worker): Promise<void> {
    for (let batch = batches.pop(); batch; batch = batches.pop()) {
      thread.postMessage(batch);
      const { failure, wasAsListed }: BatchReport = (await once(thread, 'message', { signal }))[0];
      if (failure) throw Object.assign(new Error(failure.message), { code: failure.code });
      onCopied(batch, wasAsListed);
    }
  }
  try {
    await Promise.all(threads.map(keepBusy));
  } finally {
    batches.length = 0;
    await Promise.all(threads.map((thread) => thread.terminate()));
  }
}

function toBatches(files: readonly Entry[]): Entry[][] {
  const batches: Entry[][] = [];
  let batch: Entry[] | undefined;
  let bytes = 0;
  for (const file of files) {
    if (!batch || batch.length >= MAX_BATCH_FILES || bytes >= MAX_BATCH_BYTES) {
      batch = [];
      bytes = 0;
      batches.push(batch);
    }
    batch.push(file);
    bytes += file.size;
  }
  return batches.reverse();
}

import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 10;

/**
 * Synchronous calls copy small files several times faster than asynchronous ones. Await what the returned function gives
 * between them, so that the host's other work goes on, and `signal` is heard.
 */
export function createBreather(signal?: AbortSignal): () => Promise<void> | undefined {
  let dueMs = 0;
  async function pause(): Promise<void> {
    await setImmediate();
    signal?.throwIfAborted();
    dueMs = performance.now() + SLICE_MS;
  }
  return () => (performance.now() < dueMs ? undefined : pause());
}

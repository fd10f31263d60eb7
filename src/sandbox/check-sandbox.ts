import { resolve } from 'node:path';

/** Resolves if this machine can confine an agent. Otherwise it rejects with `sandbox_unavailable`, and the remedy. */
export async function checkSandbox(): Promise<void> {
  const { findBubblewrap, probeBubblewrap } = await import('./bubblewrap.js');
  await probeBubblewrap(await findBubblewrap([resolve('node_modules')]));
}

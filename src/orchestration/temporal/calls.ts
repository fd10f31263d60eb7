import { setTimeout as pause } from 'node:timers/promises';
import { type Client, isGrpcServiceError } from '@temporalio/client';
import { withDeadline } from '../../support/deadline.js';

const RETRY_MS = 1000;
/** gRPC's CANCELLED, UNKNOWN, DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED, ABORTED, INTERNAL and UNAVAILABLE. */
const TRANSIENT_CODES = new Set([1, 2, 4, 8, 10, 13, 14]);

/** Repeats a call until the server answers it. The SDK gives up in under a minute, and a run outlasts longer outages. */
export async function callServer<T>(client: Client, signal: AbortSignal, call: () => Promise<T>): Promise<T> {
  for (;;) {
    signal.throwIfAborted();
    try {
      // The SDK leaves a listener on the signal for each call, so each call gets a signal of its own.
      return await withDeadline({ signals: [signal] }, (own) => client.withAbortSignal(own, call));
    } catch (error) {
      if (!isPassing(error)) throw error;
      await pause(RETRY_MS, undefined, { signal });
    }
  }
}

function isPassing(error: unknown): boolean {
  if (isGrpcServiceError(error)) return TRANSIENT_CODES.has(error.code);
  return error instanceof Error && isPassing(error.cause);
}

/**
 * Makes cleanup safe to call from anywhere: concurrent calls share one attempt, a success is remembered,
 * and the call after a failure tries again.
 */
export function retryableCleanup(attempt: () => unknown): () => Promise<void> {
  let current: Promise<void> | undefined;
  return () => {
    // Deferred, so that an attempt which re-enters its own cleanup finds `current` already set.
    current ??= Promise.resolve()
      .then(attempt)
      .then(
        () => undefined,
        (error: unknown) => {
          current = undefined;
          throw error;
        },
      );
    return current;
  };
}

/** Waits for every piece of cleanup, so that one failure does not abandon the others, then reports failures. */
export async function settleAll(work: Iterable<unknown>): Promise<void> {
  const results = await Promise.allSettled(work);
  const errors = results.flatMap((result): unknown[] => (result.status === 'rejected' ? [result.reason] : []));
  if (errors.length === 1) throw errors[0];
  if (errors.length > 1) throw new AggregateError(errors, `${errors.length} resources could not be released.`);
}

/** For a promise whose failure is reported another way, such as cleanup that a later `close()` retries. */
export function ignore(): void {}

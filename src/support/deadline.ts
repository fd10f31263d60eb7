const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Like `setTimeout`, but right for `Infinity` and very long delays, which Node would fire at once. */
export function startTimer(delayMs: number, onElapsed: () => void): () => void {
  let timer: NodeJS.Timeout;
  const wait = (remainingMs: number): void => {
    timer =
      remainingMs > LONGEST_TIMER_MS
        ? setTimeout(wait, LONGEST_TIMER_MS, remainingMs - LONGEST_TIMER_MS)
        : setTimeout(onElapsed, Math.max(0, remainingMs));
  };
  wait(delayMs);
  return () => clearTimeout(timer);
}

/** Calls `listener` once when `signal` aborts, at once if it already has. Returns a function that unsubscribes. */
export function onAbort(signal: AbortSignal | undefined, listener: (reason: unknown) => void): () => void {
  if (!signal) return () => {};
  const notify = (): void => listener(signal.reason);
  if (signal.aborted) notify();
  else signal.addEventListener('abort', notify, { once: true });
  return () => signal.removeEventListener('abort', notify);
}

/** Stops waiting when `signal` aborts. The work itself goes on, and stays its owner's to clean up. */
export function untilAborted<T>(work: T | PromiseLike<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const unsubscribe = onAbort(signal, reject);
    Promise.resolve(work).then(resolve, reject).finally(unsubscribe);
  });
}

export interface Bounds {
  readonly signals?: readonly (AbortSignal | undefined)[];
  readonly timeout?: { readonly ms: number; readonly error: () => Error };
}

/**
 * Runs `work` with a signal that aborts with any of `signals` or at the timeout, and waits for it to settle.
 * Unlike `AbortSignal.any`, it leaves nothing behind on a long-lived parent signal.
 */
export async function withSignal<T>(bounds: Bounds, work: (signal: AbortSignal) => T | PromiseLike<T>): Promise<T> {
  const { signals = [], timeout } = bounds;
  const controller = new AbortController();
  const stops = signals.map((signal) => onAbort(signal, (reason) => controller.abort(reason)));
  if (timeout) stops.push(startTimer(timeout.ms, () => controller.abort(timeout.error())));
  try {
    controller.signal.throwIfAborted();
    return await work(controller.signal);
  } finally {
    for (const stop of stops) stop();
  }
}

/** `withSignal` for work that may ignore its signal: the wait ends on time regardless. */
export function withDeadline<T>(bounds: Bounds, work: (signal: AbortSignal) => T | PromiseLike<T>): Promise<T> {
  return withSignal(bounds, (signal) => untilAborted(work(signal), signal));
}

/** Waits for `work` to settle either way, for at most `ms`. Returns whether it did. */
export function settlesWithin(work: PromiseLike<unknown>, ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    const stop = startTimer(ms, () => resolve(false));
    const settled = (): void => {
      stop();
      resolve(true);
    };
    work.then(settled, settled);
  });
}

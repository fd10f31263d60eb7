// Not the global one: a test's fake timers would leave every later caller waiting.
import { setImmediate } from 'node:timers';

/**
 * Returns a function that lets one caller go on in each turn of the event loop. Hundreds of costly steps that begin
 * together then leave room for other work between them.
 */
export function createPacer(): () => Promise<void> {
  const waiting: (() => void)[] = [];
  let isTaken = false;

  function letNextGo(): void {
    const next = waiting.shift();
    isTaken = next !== undefined;
    if (!next) return;
    setImmediate(letNextGo);
    next();
  }

  return () =>
    new Promise((resolve) => {
      waiting.push(resolve);
      if (!isTaken) letNextGo();
    });
}

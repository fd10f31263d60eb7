import { ignore } from './cleanup.js';

/** Returns a function that runs each job once those before it have settled. */
export function oneAtATime(): <Result>(job: () => Promise<Result> | Result) => Promise<Result> {
  let latest: Promise<unknown> = Promise.resolve();
  return (job) => {
    const done = latest.then(job);
    latest = done.catch(ignore);
    return done;
  };
}

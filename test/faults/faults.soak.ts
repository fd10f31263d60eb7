// Vitest fails the run on any unhandled rejection. Set SOAK_SEED to repeat a run.
import { randomInt } from 'node:crypto';
import fc from 'fast-check';
import { test } from 'vitest';
import { checkKill, MOMENTS } from './kill';
import { checkMessages, openChild } from './messages';
import { checkSchedules } from './schedule';

const seed = Number(process.env.SOAK_SEED ?? randomInt(2 ** 31));

test(`10,000 schedules, from seed ${seed}`, { timeout: 600_000 }, async () => {
  console.table(await checkSchedules(seed, 10_000));
});

test(`200 schedules of steering and queueing with a real child, from seed ${seed}`, { timeout: 600_000 }, async () => {
  console.log(await checkMessages(openChild, seed, 200));
});

const kills = fc
  .sample(fc.tuple(fc.constantFrom('SIGKILL', 'SIGTERM'), fc.integer({ min: 1, max: 100 })), { seed, numRuns: 200 })
  .map((kill, index) => [MOMENTS[index % MOMENTS.length], ...kill]);

test.each(kills)('kill %#: at "%s" with %s', checkKill);

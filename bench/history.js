import { median, NOISE, printTable } from './report.js';

const SHORT = 1000;
const LONG = 10_000;
const BOUNDS = [
  { title: 'The default bound, 2,000 entries', maxEntries: 2000 },
  { title: 'Every entry kept', maxEntries: LONG },
];

/** Opens a long history and a short one, with a transcript. */
export function history({ rounds, runFresh, misses }) {
  const results = BOUNDS.map(({ title, maxEntries }) => {
    const replayMs = (messages) => {
      const { cpuMs, fixedMs } = runFresh('history-host.js', messages, maxEntries);
      return cpuMs - fixedMs;
    };
    const runs = Array.from({ length: rounds }, () => ({ short: replayMs(SHORT), long: replayMs(LONG) }));
    const [short, long] = ['short', 'long'].map((length) => median(runs.map((run) => run[length])));
    return { title, short, long, growth: long / short / (LONG / SHORT) };
  });
  printTable('CPU to open a history, beyond that for one message', results, [
    ['1,000 messages', ({ short }) => `${short.toFixed(0)} ms`],
    ['10,000 messages', ({ long }) => `${long.toFixed(0)} ms`],
    ['For each message, long to short', ({ growth }) => growth.toFixed(2)],
  ]);
  for (const { title, growth } of results) {
    if (growth > NOISE) misses.push(`${title}: a longer history costs more for each message`);
  }
}

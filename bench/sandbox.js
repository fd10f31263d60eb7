import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { checkSandbox } from '../dist/session/index.js';
import { LOADS } from './loads.js';
import { median, NOISE, printTable } from './report.js';

const MAX_EXTRA_STARTS = 3;
const OPENING_ROUNDS = 21;

/** Opens a session and streams a turn, with the sandbox and without. */
export async function sandbox({ home, baseline, rounds, runFresh, misses }) {
  const obstacle = await checkSandbox().catch((error) => error.message);
  if (obstacle) return console.log(`\nThe sandbox was not measured. ${obstacle}`);
  mkdirSync(join(home, 'workspace'));
  const measure = (size) => ['in-workspace', 'in-sandbox'].map((host) => runFresh('measure.js', host, 'chunks', size));

  const openings = Array.from({ length: OPENING_ROUNDS }, () => {
    const [plain, confined] = measure(1);
    const earlier = baseline && runFresh(join(baseline, 'measure.js'), 'in-sandbox', 'chunks', 1);
    const extra = confined.openingWallMs - plain.openingWallMs;
    return { bare: timeBareNode(), extra, ratio: confined.openingWallMs / earlier?.openingWallMs };
  });
  const extraMs = median(openings.map(({ extra }) => extra));
  const starts = extraMs / median(openings.map(({ bare }) => bare));
  const againstBaseline = median(openings.map(({ ratio }) => ratio));
  const turns = Array.from({ length: rounds }, () => measure(LOADS.chunks.size));
  const streaming = median(turns.map(([plain, confined]) => confined.cpuMs / plain.cpuMs));

  printTable(
    'The sandbox',
    [{}],
    [
      ['Extra time to open', () => `${extraMs.toFixed(0)} ms`],
      ['In bare Node starts', () => starts.toFixed(2)],
      ...(baseline ? [['Time to open, beside the earlier commit', () => againstBaseline.toFixed(2)]] : []),
      ["Host's CPU to stream, beside none", () => streaming.toFixed(2)],
    ],
  );
  if (starts > MAX_EXTRA_STARTS) misses.push(`the sandbox adds over ${MAX_EXTRA_STARTS} Node starts to an opening`);
  if (againstBaseline > NOISE) misses.push('the sandbox opens more slowly than at the earlier commit');
  if (streaming > NOISE) misses.push('streaming costs the host more in the sandbox');
}

function timeBareNode() {
  const start = performance.now();
  execFileSync(process.execPath, ['-e', '0']);
  return performance.now() - start;
}

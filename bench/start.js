import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { MAX_BASELINE_RATIO, measurePairs, medianRatio, printTable } from './report.js';

const ROUNDS = 21;
const BURST_ROUNDS = 7;
const MAIN = '../dist/cli/main.js';
const acpx = join(import.meta.dirname, 'node_modules/acpx/dist/cli.js');
const agent = [process.execPath, join(import.meta.dirname, 'agent.js'), 'chunks', '1']
  .map((word) => `'${word}'`)
  .join(' ');

const COMMANDS = [
  { title: '`--version`', args: ['--version'], acpxArgs: ['--version'] },
  { title: '`run`', args: ['run', '--command', agent, 'Go'], acpxArgs: ['--agent', agent, 'exec', 'Go'] },
];

/** How long the command takes to start, what a first session costs, and how long many at once block the event loop. */
export function start(context) {
  measureCommands(context);
  if (context.withPeers) measureOpening(context);
  measureBurst(context);
}

function measureCommands({ home, against, baseline, withPeers, misses }) {
  function time(args) {
    const before = performance.now();
    execFileSync(process.execPath, args, { cwd: home, env: { HOME: home, PATH: process.env.PATH }, stdio: 'pipe' });
    return performance.now() - before;
  }
  const results = COMMANDS.map(({ title, args, acpxArgs }) => {
    const ours = () => time([join(import.meta.dirname, MAIN), ...args]);
    const beside = (other) => medianRatio(measurePairs(ROUNDS, ours, () => time(other)));
    return {
      title,
      toBaseline: beside([join(baseline, MAIN), ...args]),
      toAcpx: withPeers ? beside([acpx, ...acpxArgs]) : undefined,
    };
  });
  printTable('Time for the command', results, [
    [`Times ${against}`, ({ toBaseline }) => toBaseline.toFixed(2)],
    ...(withPeers ? [['Times acpx', ({ toAcpx }) => toAcpx.toFixed(2)]] : []),
  ]);
  for (const { title, toBaseline, toAcpx } of results) {
    if (toBaseline > MAX_BASELINE_RATIO)
      misses.push(`${title} takes over ${MAX_BASELINE_RATIO} times as long as at ${against}`);
    if (withPeers && toAcpx > 1) misses.push(`${title} takes longer than with acpx`);
  }
}

function measureOpening({ runFresh, misses }) {
  const openingMs = (host) => () => runFresh('measure.js', host, 'chunks', '1').openingMs;
  const ratio = medianRatio(measurePairs(ROUNDS, openingMs('open-session'), openingMs('sdk')));
  printTable(
    'CPU to load the library and open a first session',
    [{}],
    [["`openSession`, beside the SDK's", () => ratio.toFixed(2)]],
  );
  if (ratio > 1) misses.push('openSession takes more CPU to reach an open session than the SDK');
}

function measureBurst({ against, baseline, runFresh, misses }) {
  const pauseIn = (folder) => () => runFresh(join(folder, 'burst-host.js')).pauseMs;
  const pairs = measurePairs(BURST_ROUNDS, pauseIn(import.meta.dirname), pauseIn(baseline));
  // Other work on the machine can only lengthen a pause, so each side's best run counts.
  const [ours, theirs] = [0, 1].map((side) => Math.min(...pairs.map((pair) => pair[side])));
  printTable(
    'The longest pause while 500 sessions open at once',
    [{}],
    [
      ['acp-host', () => `${ours.toFixed(1)} ms`],
      [against, () => `${theirs.toFixed(1)} ms`],
      ['Ratio', () => (ours / theirs).toFixed(2)],
    ],
  );
  if (ours > MAX_BASELINE_RATIO * theirs)
    misses.push(`opening many sessions pauses for over ${MAX_BASELINE_RATIO} times as long as at ${against}`);
}

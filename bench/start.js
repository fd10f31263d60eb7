import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { median, printTable } from './report.js';

const ROUNDS = 21;
const BURST_ROUNDS = 3;
const MAX_PAUSE_IN_SPAWNS = 10;
const main = join(import.meta.dirname, '../dist/cli/main.js');
const acpx = join(import.meta.dirname, 'node_modules/acpx/dist/cli.js');
const agent = [process.execPath, join(import.meta.dirname, 'agent.js'), 'chunks', '1']
  .map((word) => `'${word}'`)
  .join(' ');

const COMMANDS = [
  { title: '`--version`', mustReach: 2, aimFor: 1.5, ours: [main, '--version'], theirs: [acpx, '--version'] },
  {
    title: '`run`',
    mustReach: 4.5,
    aimFor: 3,
    ours: [main, 'run', '--command', agent, 'Go'],
    theirs: [acpx, '--agent', agent, 'exec', 'Go'],
  },
];

/** How long the command takes to start, what a first session costs, and how long many at once block the event loop. */
export function start(context) {
  measureCommands(context);
  if (context.withPeers) measureOpening(context);
  measureBurst(context);
}

function measureCommands({ home, withPeers, misses }) {
  function time(args) {
    const before = performance.now();
    execFileSync(process.execPath, args, { cwd: home, env: { HOME: home, PATH: process.env.PATH }, stdio: 'pipe' });
    return performance.now() - before;
  }
  const inBareStarts = (args) => median(Array.from({ length: ROUNDS }, () => time(args) / time(['-e', '0'])));
  const results = COMMANDS.map((command) => ({ ...command, ratio: inBareStarts(command.ours) }));
  printTable('Time for the command, in multiples of `node -e 0`', results, [
    ['acp-host', ({ ratio }) => ratio.toFixed(2)],
    ...(withPeers ? [['acpx', ({ theirs }) => inBareStarts(theirs).toFixed(2)]] : []),
    ['Must reach', ({ mustReach }) => mustReach],
    ['Aim for', ({ aimFor }) => aimFor],
  ]);
  for (const { title, ratio, mustReach } of results)
    if (ratio > mustReach) misses.push(`${title} takes over ${mustReach} Node starts`);
}

function measureOpening({ runFresh, misses }) {
  const openingMs = (host) => runFresh('measure.js', host, 'chunks', '1').openingMs;
  const ratio = median(Array.from({ length: ROUNDS }, () => openingMs('open-session') / openingMs('sdk')));
  printTable(
    'CPU to load the library and open a first session',
    [{}],
    [["`openSession`, beside the SDK's", () => ratio.toFixed(2)]],
  );
  if (ratio > 1) misses.push('openSession takes more CPU to reach an open session than the SDK');
}

function measureBurst({ runFresh, misses }) {
  const runs = Array.from({ length: BURST_ROUNDS }, () => runFresh('burst-host.js'));
  const ratio = median(runs.map(({ pauseMs, spawnMs }) => pauseMs / spawnMs));
  printTable(
    'Opening 500 sessions at once',
    [{}],
    [
      ['Longest pause', () => `${median(runs.map(({ pauseMs }) => pauseMs)).toFixed(1)} ms`],
      ['One spawn', () => `${median(runs.map(({ spawnMs }) => spawnMs)).toFixed(1)} ms`],
      ['Ratio', () => ratio.toFixed(1)],
    ],
  );
  if (ratio > MAX_PAUSE_IN_SPAWNS)
    misses.push(`opening many sessions blocks the event loop for over ${MAX_PAUSE_IN_SPAWNS} spawns`);
}

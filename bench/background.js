import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { measurePairs, median, medianRatio, printTable } from './report.js';

const PAIRS_PER_ROUND = 3;
const main = join(import.meta.dirname, '../dist/cli/main.js');
const acpx = join(import.meta.dirname, 'node_modules/acpx/dist/cli.js');
const agent = [process.execPath, join(import.meta.dirname, 'agent.js'), 'chunks', '1']
  .map((word) => `'${word}'`)
  .join(' ');

/** How long a follow-up to a session in the background takes, from the command's start to its exit. */
export function background({ home, rounds, withPeers, misses }) {
  const cwd = join(home, 'background');
  mkdirSync(cwd);
  function time(...args) {
    const before = performance.now();
    const output = execFileSync(process.execPath, args, {
      cwd,
      env: { HOME: home, PATH: process.env.PATH },
      stdio: 'pipe',
    });
    if (args.at(-1) === 'Again' && !output.includes('chunk 0')) throw new Error('The follow-up had no answer.');
    return performance.now() - before;
  }
  const ours = (...args) => time(main, 'run', '--command', agent, '--session', 'bench', ...args);
  const theirs = (...args) => (withPeers ? time(acpx, '--agent', agent, '--ttl', '60', ...args) : 0);
  try {
    ours('--background', '--idle-timeout', '60s', 'Go');
    theirs('sessions', 'new');
    theirs('prompt', 'Go');
    const pairs = measurePairs(
      rounds * PAIRS_PER_ROUND,
      () => ours('Again'),
      () => theirs('prompt', 'Again'),
    );
    const shown = (side) => () => `${median(pairs.map((pair) => pair[side])).toFixed(0)} ms`;
    const comparison = [
      ['acpx', shown(1)],
      ['Ratio', () => medianRatio(pairs).toFixed(2)],
    ];
    printTable('A follow-up to a live owner', [{}], [['acp-host', shown(0)], ...(withPeers ? comparison : [])]);
    if (withPeers && medianRatio(pairs) > 1) misses.push('a follow-up to a live owner takes longer than with acpx');
  } finally {
    time(main, 'sessions', 'stop', 'bench');
    theirs('sessions', 'close');
  }
}

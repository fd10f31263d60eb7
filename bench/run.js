// `npm run bench`: measures every host under every load, prints the tables, and fails if a target is missed.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { LOADS } from './loads.js';

const HOSTS = { floor: 'Floor', provider: 'acp-host', 'open-session': '`openSession`', sdk: 'SDK', acpx: 'acpx' };
/** A peer takes up to several hundred times as long, so it runs in fewer of the rounds. */
const PEERS = ['sdk', 'acpx'];
/** Where the clock stops: at the turn's last event, or once its garbage has been collected too. */
const CLOCKS = { turnMs: 'to the last event', collectedMs: 'with garbage collected' };

const { values } = parseArgs({
  options: { rounds: { type: 'string', default: '21' }, 'slow-rounds': { type: 'string', default: '3' } },
});
const rounds = Number(values.rounds);
const slowRounds = Number(values['slow-rounds']);
if (![rounds, slowRounds].every((count) => Number.isInteger(count) && count > 0))
  throw new Error('--rounds and --slow-rounds take a whole number of at least 1.');

if (!existsSync(join(import.meta.dirname, 'node_modules')))
  execFileSync('npm', ['ci', '--ignore-scripts'], { cwd: import.meta.dirname, stdio: 'inherit' });

const home = mkdtempSync(join(tmpdir(), 'acp-host-bench-'));
const misses = [];
try {
  console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, load average ${loadavg()[0]}`);
  const results = Object.entries(LOADS).map(([name, load]) => ({ ...load, ...measureLoad(name, load) }));
  for (const clock of Object.keys(CLOCKS)) reportTurns(results, clock);
  reportScaling(results);
  reportStart(results[0]);
} finally {
  rmSync(home, { recursive: true });
}
for (const miss of misses) console.error(`Missed: ${miss}`);
process.exitCode = misses.length > 0 ? 1 : 0;

function runFresh(script, ...args) {
  const options = { cwd: home, env: { HOME: home, PATH: process.env.PATH } };
  const command = ['--expose-gc', join(import.meta.dirname, script), ...args];
  return JSON.parse(execFileSync(process.execPath, command, options));
}

/** The hosts take turns, so that a busy moment of the machine falls on all of them. */
function measureLoad(name, { title, size, scale, needsMemory }) {
  console.error(`${title}…`);
  const runs = Object.fromEntries([...Object.keys(HOSTS), 'scaled', 'scaledFloor'].map((host) => [host, []]));
  for (let round = 0; round < rounds; round++) {
    for (const host of Object.keys(HOSTS)) {
      if (round < slowRounds || !PEERS.includes(host)) runs[host].push(runFresh('measure.js', host, name, size));
    }
    // What the system charges for fresh pages varies widely, so a load that needs many is scaled in every round.
    if (round >= slowRounds && !needsMemory) continue;
    // On a virtual machine, the first process to touch much idle memory can take twice as long as the next.
    if (needsMemory) runFresh('measure.js', 'floor', name, size * scale);
    runs.scaled.push(runFresh('measure.js', 'provider', name, size * scale));
    runs.scaledFloor.push(runFresh('measure.js', 'floor', name, size * scale));
  }
  return {
    medianOf: (host, field) => median(runs[host].map((run) => run[field])),
    // A machine's speed drifts, so a run is compared with the one of its own round.
    ratio: (host, base, clock) => median(runs[host].map((run, round) => run[clock] / runs[base][round][clock])),
  };
}

function reportTurns(results, clock) {
  const [, ...contenders] = Object.keys(HOSTS);
  printTable(`CPU for one turn ${CLOCKS[clock]}, in multiples of the floor`, results, [
    ['Floor', ({ medianOf }) => `${medianOf('floor', clock).toFixed(0)} ms`],
    ...contenders.map((host) => [HOSTS[host], ({ ratio }) => ratio(host, 'floor', clock).toFixed(2)]),
    ['Must reach', ({ mustReach }) => mustReach],
    ['Aim for', ({ aimFor }) => aimFor],
    ['Updates sent', ({ medianOf }) => medianOf('floor', 'events')],
    ['acp-host events', ({ medianOf }) => medianOf('provider', 'events')],
  ]);
  for (const { title, ratio, mustReach } of results) {
    if (ratio('provider', 'floor', clock) > mustReach)
      misses.push(`${title}: over ${mustReach} floors ${CLOCKS[clock]}`);
  }
}

function reportScaling(results) {
  const growth = ({ ratio, scale }, clock) => ratio('scaled', 'provider', clock) / scale;
  const floorGrowth = ({ ratio, scale }, clock) => ratio('scaledFloor', 'floor', clock) / scale;
  printTable('CPU for each message or byte under a larger load, in multiples of the plain load', results, [
    ['Times', ({ scale }) => scale],
    ...Object.entries(CLOCKS).flatMap(([clock, heading]) => [
      [`acp-host ${heading}`, (result) => growth(result, clock).toFixed(2)],
      ['Floor', (result) => floorGrowth(result, clock).toFixed(2)],
    ]),
  ]);
  for (const result of results) {
    // V8 collects twice during the larger of two big messages, and for the smaller only after the turn.
    const clocks = result.needsMemory ? ['collectedMs'] : Object.keys(CLOCKS);
    for (const clock of clocks) {
      if (growth(result, clock) > 1)
        misses.push(`${result.title}: a larger load costs more for each, ${CLOCKS[clock]}`);
    }
  }
}

function reportStart(result) {
  printTable(
    'CPU to load a host and open its first session',
    [result],
    Object.keys(HOSTS).map((host) => [HOSTS[host], ({ medianOf }) => `${medianOf(host, 'openingMs').toFixed(0)} ms`]),
  );
  const modules = ['../dist/provider/node.js', '@agentclientprotocol/sdk'];
  const runs = Array.from({ length: rounds }, () => modules.map((name) => runFresh('import.js', name)));
  const [ours, theirs] = modules.map((_name, index) => median(runs.map((pair) => pair[index])));
  console.log(`\nImport: acp-host/provider/node ${ours.toFixed(0)} ms, SDK ${theirs.toFixed(0)} ms`);
  if (ours > theirs) misses.push('the import takes longer than that of the SDK');
}

function median(numbers) {
  const sorted = numbers.toSorted((one, other) => one - other);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function printTable(heading, results, columns) {
  const all = results.length > 1 ? [['Load', ({ title }) => title], ...columns] : columns;
  const rows = [all.map(([name]) => name), ...results.map((result) => all.map(([, cell]) => String(cell(result))))];
  const widths = all.map((_column, index) => Math.max(...rows.map((row) => row[index].length)));
  rows.splice(
    1,
    0,
    widths.map((width) => '-'.repeat(width)),
  );
  console.log(`\n${heading}\n`);
  for (const row of rows) console.log(`| ${row.map((cell, index) => cell.padEnd(widths[index])).join(' | ')} |`);
}

// `npm run bench`: measures every host under every load, prints the tables, and fails if a target is missed.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { background } from './background.js';
import { buildBaseline, RELEASED } from './baseline.js';
import { changes } from './changes.js';
import { chats } from './chats.js';
import { history } from './history.js';
import { measureIdle } from './idle.js';
import { isolate } from './isolate.js';
import { LOADS } from './loads.js';
import { MAX_BASELINE_RATIO, median, NOISE, printTable } from './report.js';
import { sandbox } from './sandbox.js';
import { serve } from './serve.js';
import { snapshot } from './snapshot.js';
import { start } from './start.js';
import { websocket } from './websocket.js';

const TITLES = { floor: 'Floor', provider: 'acp-host', 'open-session': '`openSession`', sdk: 'SDK', acpx: 'acpx' };
const OURS = ['provider', 'open-session'];
/** A peer takes up to several hundred times as long, so it runs in fewer of the rounds. */
const PEERS = ['sdk', 'acpx'];
const IMPORT_ROUNDS = 21;
/** What the system charges for fresh pages varies widely, so a load that needs many runs this many times the rounds. */
const MEMORY_ROUNDS_FACTOR = 3;
const MAX_IDLE_RATIO = 2;
/** Each prints its tables, and adds to `misses`. `--only` takes these names. */
const PARTS = { loads, idle, sandbox, history, changes, isolate, snapshot, start, websocket, serve, chats, background };
const PARTS_WITH_BASELINE = ['loads', 'idle', 'sandbox', 'start', 'chats'];

const { values } = parseArgs({
  options: {
    rounds: { type: 'string', default: '7' },
    'peer-rounds': { type: 'string', default: '3' },
    'skip-peers': { type: 'boolean', default: false },
    only: { type: 'string', multiple: true, default: Object.keys(PARTS) },
    against: { type: 'string', default: RELEASED },
  },
});
const rounds = Number(values.rounds);
const peerRounds = Number(values['peer-rounds']);
if (![rounds, peerRounds].every((count) => Number.isInteger(count) && count > 0))
  throw new Error('--rounds and --peer-rounds take a whole number of at least 1.');
if (!values.only.every((name) => name in PARTS))
  throw new Error(`--only takes one of: ${Object.keys(PARTS).join(', ')}.`);
const withPeers = !values['skip-peers'];
const hosts = Object.keys(TITLES).filter((host) => withPeers || !PEERS.includes(host));

if (withPeers && !existsSync(join(import.meta.dirname, 'node_modules')))
  execFileSync('npm', ['ci', '--ignore-scripts'], { cwd: import.meta.dirname, stdio: 'inherit' });

const home = mkdtempSync(join(tmpdir(), 'acp-host-bench-'));
const misses = [];
try {
  const { against, only } = values;
  const needsBaseline = only.some((name) => PARTS_WITH_BASELINE.includes(name));
  const baseline = needsBaseline ? buildBaseline(against, join(home, 'baseline')) : undefined;
  console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, load average ${loadavg()[0]}`);
  for (const name of only) await PARTS[name]({ home, against, baseline, rounds, withPeers, runFresh, misses });
} finally {
  rmSync(home, { recursive: true });
}
for (const miss of misses) console.error(`Missed: ${miss}`);
process.exitCode = misses.length > 0 ? 1 : 0;

async function idle({ baseline }) {
  reportIdle(await measureIdle([import.meta.dirname, baseline], home));
}

function loads({ baseline }) {
  const results = Object.entries(LOADS).map(([name, load]) => ({ ...load, ...measureLoad(name, load, baseline) }));
  reportTurns(results);
  reportScaling(results);
  if (withPeers) reportStart();
  reportBaseline(results);
}

function runFresh(script, ...args) {
  const options = { cwd: home, env: { HOME: home, PATH: process.env.PATH } };
  return JSON.parse(execFileSync(process.execPath, [resolve(import.meta.dirname, script), ...args], options));
}

/** The hosts take turns, so that a busy moment of the machine falls on all of them. */
function measureLoad(name, { title, size, scale, needsMemory }, baseline) {
  console.error(`${title}…`);
  const runs = Object.fromEntries([...hosts, 'scaled', 'scaledFloor'].map((host) => [host, []]));
  const baselineRuns = Object.fromEntries(OURS.map((host) => [host, []]));
  const loadRounds = needsMemory ? rounds * MEMORY_ROUNDS_FACTOR : rounds;
  for (let round = 0; round < loadRounds; round++) {
    for (const host of hosts) {
      if (round < peerRounds || !PEERS.includes(host)) runs[host].push(runFresh('measure.js', host, name, size));
      if (OURS.includes(host)) baselineRuns[host].push(runFresh(join(baseline, 'measure.js'), host, name, size));
    }
    // On a virtual machine, the first process to touch much idle memory can take twice as long as the next.
    if (needsMemory) runFresh('measure.js', 'floor', name, size * scale);
    runs.scaled.push(runFresh('measure.js', 'provider', name, size * scale));
    runs.scaledFloor.push(runFresh('measure.js', 'floor', name, size * scale));
  }
  const medianOf = (field) => (host) => median(runs[host].map((run) => run[field]));
  // A machine's speed drifts, so a run is compared with the one of its own round.
  const ratio = (host, base) => median(runs[host].map(({ cpuMs }, round) => cpuMs / runs[base][round].cpuMs));
  const baselineRatios = (host, field) => runs[host].map((run, round) => run[field] / baselineRuns[host][round][field]);
  return {
    ratio,
    baselineRatios,
    cpuMs: medianOf('cpuMs'),
    events: medianOf('events'),
    openingMs: medianOf('openingMs'),
  };
}

function reportTurns(results) {
  const [, ...contenders] = hosts;
  printTable('CPU for one turn, in multiples of the floor', results, [
    ['Floor', ({ cpuMs }) => `${cpuMs('floor').toFixed(0)} ms`],
    ...contenders.map((host) => [TITLES[host], ({ ratio }) => ratio(host, 'floor').toFixed(2)]),
    ['Must reach', ({ mustReach }) => mustReach ?? ''],
    ['Aim for', ({ aimFor }) => aimFor ?? ''],
    ['Updates sent', ({ events }) => events('floor')],
    ['acp-host events', ({ events }) => events('provider')],
  ]);
  for (const result of results) {
    if (result.mustReach && result.ratio('provider', 'floor') > result.mustReach)
      misses.push(`${result.title}: over ${result.mustReach} floors`);
    for (const peer of PEERS.filter((peer) => withPeers && result.ratio(peer, 'provider') < 1))
      misses.push(`${result.title}: costs more than with ${TITLES[peer]}`);
  }
  printTable('CPU to load a host and open its first session', results.slice(0, 1), [
    ...hosts.map((host) => [TITLES[host], ({ openingMs }) => `${openingMs(host).toFixed(0)} ms`]),
  ]);
}

function reportScaling(results) {
  const growth = ({ ratio, scale }) => ratio('scaled', 'provider') / scale;
  const floorGrowth = ({ ratio, scale }) => ratio('scaledFloor', 'floor') / scale;
  printTable('CPU for each message or byte under a larger load, in multiples of the plain load', results, [
    ['Times', ({ scale }) => scale],
    ['acp-host', (result) => growth(result).toFixed(2)],
    ['Floor', (result) => floorGrowth(result).toFixed(2)],
  ]);
  for (const result of results) {
    // The system may charge more for each page of a larger buffer. The floor shows how much.
    if (growth(result) > NOISE * Math.max(1, floorGrowth(result)))
      misses.push(`${result.title}: a larger load costs more for each message`);
  }
}

function reportBaseline(results) {
  const turns = results.map(({ title, baselineRatios }) => ({
    title,
    ratio: (host) => median(baselineRatios(host, 'cpuMs')),
  }));
  // Opening costs the same under every load, so all their rounds count.
  const opening = {
    title: 'Loading and opening a session',
    ratio: (host) => median(results.flatMap(({ baselineRatios }) => baselineRatios(host, 'openingMs'))),
  };
  const rows = [...turns, opening];
  const columns = OURS.map((host) => [TITLES[host], ({ ratio }) => ratio(host).toFixed(2)]);
  printTable(`CPU in multiples of ${values.against}`, rows, columns);
  for (const { title, ratio } of rows) {
    for (const host of OURS.filter((host) => ratio(host) > MAX_BASELINE_RATIO))
      misses.push(`${title}: ${TITLES[host]} costs over ${MAX_BASELINE_RATIO} times as much as at ${values.against}`);
  }
}

function reportIdle([ours, theirs]) {
  const rows = [
    { title: 'A second of idling', field: 'idleMs' },
    { title: 'Closing them all', field: 'closingMs' },
  ];
  const column = (name, result) => [name, ({ field }) => `${result[field].toFixed(1)} ms`];
  const comparison = [
    column(values.against, theirs),
    ['Ratio', ({ field }) => (ours[field] / theirs[field]).toFixed(2)],
  ];
  printTable('CPU with many idle sessions', rows, [column('`openSession`', ours), ...comparison]);
  if (ours.idleMs > MAX_IDLE_RATIO * theirs.idleMs)
    misses.push(`idle sessions cost over ${MAX_IDLE_RATIO} times as much as at ${values.against}`);
}

function reportStart() {
  const modules = ['../dist/provider/node.js', '@agentclientprotocol/sdk'];
  const runs = Array.from({ length: IMPORT_ROUNDS }, () => modules.map((name) => runFresh('import.js', name)));
  const [ours, theirs] = modules.map((_name, index) => median(runs.map((pair) => pair[index])));
  console.log(`\nImport: acp-host/provider/node ${ours.toFixed(0)} ms, SDK ${theirs.toFixed(0)} ms`);
  if (ours > theirs) misses.push('the import takes longer than that of the SDK');
}

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { openSession, snapshotWorkspace } from '../dist/session/index.js';
import { scriptedAgentCommand } from '../dist/testing/index.js';
import { createRepository, timed } from './changes.js';
import { median, printTable } from './report.js';

const FILES = 5000;
const COPIES = 10;
const MAX_ROUNDS = 3;

/** Times a snapshot with ten sessions that start from it, beside a snapshot with one, and a session with no snapshot. */
export async function snapshot({ home, rounds, misses }) {
  const own = join(home, 'snapshot');
  const { cwd, git } = await createRepository(own, FILES);
  git('repack', '-adq');
  const place = { cwd, env: { XDG_STATE_HOME: own } };
  const open = (isolate) => openSession({ ...place, isolate, agent: scriptedAgentCommand({ turns: [] }) });

  async function fromSnapshot(count) {
    const from = await snapshotWorkspace(place);
    return [from, ...(await Promise.all(Array.from({ length: count }, () => open({ from }))))];
  }

  async function measure(make) {
    const { ms, value } = await timed(make);
    for (const made of value) await made[Symbol.asyncDispose]();
    // The deleting goes on in the background, and would slow what is measured next.
    while (readdirSync(join(own, 'acp-host/workspaces')).length > 0) await setTimeout(20);
    return ms;
  }

  // The first opening also loads the code.
  await measure(async () => [await open(true)]);
  const runs = [];
  for (let round = 0; round < Math.min(rounds, MAX_ROUNDS); round++) {
    const plain = await measure(async () => [await open(true)]);
    runs.push({ plain, one: await measure(() => fromSnapshot(1)), ten: await measure(() => fromSnapshot(COPIES)) });
  }

  const timesOf = (name) => median(runs.map((run) => run.ten / run[name]));
  const ms = (name) => `${median(runs.map((run) => run[name])).toFixed(0)} ms`;
  printTable(
    'Copies of one snapshot of 5,000 files',
    [{}],
    [
      ['`isolate` alone', () => ms('plain')],
      ['A snapshot and one copy', () => ms('one')],
      ['A snapshot and ten', () => ms('ten')],
      ['Times one', () => timesOf('one').toFixed(1)],
      ['Times `isolate` alone', () => timesOf('plain').toFixed(1)],
    ],
  );
  if (timesOf('one') > COPIES) misses.push('ten copies of one snapshot cost over ten times one');
}

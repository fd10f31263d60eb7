import { deepStrictEqual } from 'node:assert';
import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { openSession } from '../dist/session/index.js';
import { scriptedAgent } from '../dist/testing/index.js';
import { median, printTable } from './report.js';

const FILES = 50_000;
const MAX_STATUSES = 5;
const ROUNDS_FACTOR = 3;
/** Git reads a file again each time until its index is from a later second than the file. */
const SETTLE_MS = 1100;

/** Times whole turns with `trackChanges` in a large repository, beside `git status` there. */
export async function changes({ home, rounds, misses }) {
  const cwd = join(home, 'tree');
  const env = { PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: '1' };
  const git = (...args) => execFileSync('git', args, { cwd, env, stdio: 'pipe' });
  await createRepository(cwd, git);

  let round = 0;
  const agent = scriptedAgent((turn) => {
    edit(cwd, round);
    return turn.say('Done');
  });
  const session = await openSession({ agent: { connect: agent.createConnection }, cwd, permissions: 'all' });
  const runs = [];
  try {
    for (; round <= rounds * ROUNDS_FACTOR; round++) {
      const status = await timed(() => git('status', '--porcelain'));
      const turn = await timed(() => session.prompt('Go', { trackChanges: true }).result);
      deepStrictEqual([turn.value.changes.length, turn.value.patch.includes('+Edited')], [10, true]);
      runs.push({ statusMs: status.ms, turnMs: turn.ms });
    }
  } finally {
    await session.close();
  }

  const [first, ...later] = runs;
  const statusMs = median(later.map((run) => run.statusMs));
  const statuses = median(later.map((run) => run.turnMs / run.statusMs));
  printTable(
    `Tracking changes in ${FILES.toLocaleString('en-US')} files`,
    [{}],
    [
      ['`git status`', () => `${statusMs.toFixed(0)} ms`],
      ['First turn', () => `${first.turnMs.toFixed(0)} ms, ${(first.turnMs / statusMs).toFixed(0)} times`],
      ['Later turns', () => `${median(later.map((run) => run.turnMs)).toFixed(0)} ms, ${statuses.toFixed(2)} times`],
    ],
  );
  if (statuses > MAX_STATUSES) misses.push(`tracking a turn costs over ${MAX_STATUSES} times \`git status\``);
}

/** 20 files of about 1 KiB in each of 2,500 folders, in 50 packages that have an ignore file each. */
function pathOf(cwd, index) {
  return join(cwd, `package-${index % 50}`, `folder-${Math.floor(index / 1000)}`, `file-${index}.txt`);
}

async function createRepository(cwd, git) {
  for (let index = 0; index < FILES; index++) {
    const path = pathOf(cwd, index);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `A line of the file with the number ${index}.\n`.repeat(24));
    if (index < 50) writeFileSync(join(path, '../../.gitignore'), 'node_modules/\ndist/\n*.log\n');
  }
  await setTimeout(SETTLE_MS);
  git('init');
  git('add', '--all');
  git('-c', 'user.name=Bench', '-c', 'user.email=bench@example.invalid', '-c', 'gc.auto=0', 'commit', '-qm', 'Start');
}

/** Seven edits, a new file, a deletion and a rename. */
function edit(cwd, round) {
  const path = (offset) => pathOf(cwd, (round * 10 + offset) * 7);
  for (let offset = 0; offset < 7; offset++) appendFileSync(path(offset), 'Edited\n');
  writeFileSync(`${path(7)}.new`, `New in round ${round}\n`);
  rmSync(path(8));
  renameSync(path(9), `${path(9)}.moved`);
}

async function timed(work) {
  const start = performance.now();
  const value = await work();
  return { value, ms: performance.now() - start };
}

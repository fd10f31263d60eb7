import { deepStrictEqual } from 'node:assert';
import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, renameSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { openSession } from '../dist/session/index.js';
import { scriptedAgent } from '../dist/testing/index.js';
import { median, printTable } from './report.js';

const FILES = 50_000;
const PACKAGES = 500;
const LATER_TURNS = 2;
const MAX_GROWTH = 11;
/** Git reads a file again each time until its index is from a later second than the file. */
const SETTLE_MS = 1100;

/** Times whole turns with `trackChanges` in a large repository, beside `git status` there. */
export async function changes({ home, rounds, misses }) {
  const small = await createRepository(home, FILES / 10);
  const large = await createRepository(home, FILES);
  const rows = [
    { title: '5,000 files', ...(await measure(small, rounds)) },
    { title: '50,000 files', targets: [8, 4], ...(await measure(large, rounds)) },
  ];
  const removeData = addData(large);
  rows.push({ title: 'Beside 6 GiB of data', targets: [12, 12], ...(await measure(large, rounds)) });
  removeData();
  addIgnoreFiles(large);
  rows.push({ title: 'With 500 ignore files', targets: [12, 12], ...(await measure(large, rounds)) });

  const cell = ({ ms, statuses }) => `${ms.toFixed(0)} ms, ${statuses.toFixed(1)} times`;
  printTable('Tracking changes, beside `git status`', rows, [
    ['`git status`', ({ statusMs }) => `${statusMs.toFixed(0)} ms`],
    ['First turn', ({ turns }) => cell(turns[0])],
    ['Later turns', ({ turns }) => cell(turns[1])],
    ['Targets', ({ targets = [] }) => targets.join(', ')],
  ]);
  for (const [index, which] of ['the first', 'a later'].entries()) {
    for (const { title, targets, turns } of rows.filter((row) => row.targets))
      if (turns[index].statuses > targets[index])
        misses.push(`${title}: ${which} tracked turn costs over ${targets[index]} times \`git status\``);
    if (rows[1].turns[index].ms > MAX_GROWTH * rows[0].turns[index].ms)
      misses.push(`with ten times the files, ${which} tracked turn costs over ${MAX_GROWTH} times as much`);
  }
}

/** Each round is a new session. Every turn is compared with the `git status` just before it. */
async function measure(repository, rounds) {
  const { cwd, git } = repository;
  const [first, later] = [[], []];
  for (let round = 0; round < rounds; round++) {
    const agent = scriptedAgent((turn) => {
      edit(repository);
      return turn.say('Done');
    });
    const session = await openSession({ agent: { connect: agent.createConnection }, cwd, permissions: 'all' });
    try {
      for (let count = 0; count <= LATER_TURNS; count++) {
        const status = await timed(() => git('status', '--porcelain'));
        const turn = await timed(() => session.prompt('Go', { trackChanges: true }).result);
        deepStrictEqual([turn.value.changes.length, turn.value.patch.includes('+Edited')], [10, true]);
        (count === 0 ? first : later).push({ statusMs: status.ms, ms: turn.ms });
      }
    } finally {
      await session.close();
    }
  }
  return {
    statusMs: median([...first, ...later].map((run) => run.statusMs)),
    turns: [first, later].map((runs) => ({
      ms: median(runs.map((run) => run.ms)),
      statuses: median(runs.map((run) => run.ms / run.statusMs)),
    })),
  };
}

/** 20 files of about 1 KiB in each folder, and five folders in each package. */
function pathOf(cwd, index) {
  return join(cwd, `package-${Math.floor(index / 100)}`, `folder-${index % 5}`, `file-${index}.txt`);
}

export async function createRepository(home, files) {
  const cwd = join(home, `tree-${files}`);
  const env = { PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: '1' };
  const git = (...args) => execFileSync('git', args, { cwd, env, stdio: 'pipe' });
  for (let index = 0; index < files; index++) {
    const path = pathOf(cwd, index);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `A line of the file with the number ${index}.\n`.repeat(24));
  }
  writeFileSync(join(cwd, '.gitignore'), 'node_modules/\ndist/\n*.log\n');
  await setTimeout(SETTLE_MS);
  git('init');
  git('add', '--all');
  git('-c', 'user.name=Bench', '-c', 'user.email=bench@example.invalid', '-c', 'gc.auto=0', 'commit', '-qm', 'Start');
  return { cwd, git, edits: 0 };
}

/** The files are sparse, so they take no room. Returns the function that removes them. */
function addData({ cwd }) {
  const folder = join(cwd, 'data');
  mkdirSync(folder);
  for (let index = 0; index < 24; index++) {
    writeFileSync(join(folder, `${index}.bin`), `Part ${index}`);
    truncateSync(join(folder, `${index}.bin`), 256 * 2 ** 20);
  }
  return () => rmSync(folder, { recursive: true });
}

function addIgnoreFiles({ cwd, git }) {
  for (let index = 0; index < PACKAGES; index++) {
    const lines = Array.from({ length: 40 }, (_, line) => (line % 2 ? `*.x${line}` : `out-${index}-${line}/`));
    writeFileSync(join(cwd, `package-${index}`, '.gitignore'), `${lines.join('\n')}\n`);
  }
  git('add', '--all');
}

/** Seven edits, a new file, a deletion and a rename. */
function edit(repository) {
  const round = repository.edits++;
  const path = (offset) => pathOf(repository.cwd, (round * 10 + offset) * 7);
  for (let offset = 0; offset < 7; offset++) appendFileSync(path(offset), 'Edited\n');
  writeFileSync(`${path(7)}.new`, `New in round ${round}\n`);
  rmSync(path(8));
  renameSync(path(9), `${path(9)}.moved`);
}

export async function timed(work) {
  const start = performance.now();
  const value = await work();
  return { value, ms: performance.now() - start };
}

import { existsSync, mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { checkSandbox, openSession } from '../dist/session/index.js';
import { scriptedAgentCommand } from '../dist/testing/index.js';
import { createRepository, timed } from './changes.js';
import { median, printTable } from './report.js';

const FILES = 50_000;
const IGNORED_FILES = 3000;
const IGNORED_FILE_BYTES = 100_000;
const MAX_WORKTREES = 2;
const MAX_WITH_OVERLAY = 1.1;
const MAX_ROUNDS = 3;

/** Times the opening of a session with `isolate` in a large repository, beside `git worktree add` there. */
export async function isolate({ home, rounds, misses }) {
  const own = join(home, 'isolate');
  const { cwd, git } = await createRepository(own, FILES);
  git('repack', '-adq');
  const [packages, aside] = [join(cwd, 'node_modules'), join(own, 'packages')];
  mkdirSync(aside);
  for (let index = 0; index < IGNORED_FILES; index++)
    writeFileSync(join(aside, `${index}.js`), Buffer.alloc(IGNORED_FILE_BYTES, index));
  const hasSandbox = !(await checkSandbox().catch((error) => error.message));

  const runs = [];
  for (let round = 0; round < Math.min(rounds, MAX_ROUNDS); round++) {
    const worktree = await timed(() => git('worktree', 'add', '--detach', join(own, `worktree-${round}`)));
    const run = { worktreeMs: worktree.ms, plain: await measure(cwd, own, false) };
    runs.push(run);
    if (!hasSandbox) continue;
    run.confined = await measure(cwd, own, true);
    renameSync(aside, packages);
    run.withIgnored = await measure(cwd, own, true);
    renameSync(packages, aside);
  }

  const ms = (pick) => `${median(runs.map(pick)).toFixed(0)} ms`;
  const worktrees = median(runs.map((run) => run.plain.openingMs / run.worktreeMs));
  const hasOverlay = runs[0].withIgnored?.hasOverlay;
  const growth = hasSandbox && median(runs.map((run) => run.withIgnored.openingMs / run.confined.openingMs));
  printTable(
    'A private copy of 50,000 files',
    [{}],
    [
      ['`git worktree add`', () => ms((run) => run.worktreeMs)],
      ['Opening', () => `${ms((run) => run.plain.openingMs)}, ${worktrees.toFixed(1)} times`],
      ['Closing', () => ms((run) => run.plain.closingMs)],
      ['Deleting, afterwards', () => ms((run) => run.plain.deletingMs)],
      [
        'In the sandbox, with 300 MB ignored',
        () => (hasSandbox ? `${growth.toFixed(2)} times, ${hasOverlay ? 'as an overlay' : 'copied'}` : 'No sandbox'),
      ],
    ],
  );
  if (worktrees > MAX_WORKTREES) misses.push(`a private copy costs over ${MAX_WORKTREES} times \`git worktree add\``);
  if (hasOverlay && growth > MAX_WITH_OVERLAY) misses.push('an overlay adds over a tenth to the opening');
  if (runs.some((run) => !run.plain.outlastedClosing)) misses.push('closing waits for the deletion of the copy');
}

async function measure(cwd, state, sandbox) {
  const agent = scriptedAgentCommand({ turns: [] });
  const options = { agent, cwd, sandbox, isolate: true, permissions: 'all', env: { XDG_STATE_HOME: state } };
  const opening = await timed(() => openSession(options));
  const hasOverlay = !existsSync(join(opening.value.workspace.path, 'node_modules/0.js'));
  const closing = await timed(() => opening.value.close());
  const isDeleting = () => readdirSync(join(state, 'acp-host/workspaces')).length > 0;
  const outlastedClosing = isDeleting();
  const deleting = await timed(async () => {
    while (isDeleting()) await setTimeout(20);
  });
  return { openingMs: opening.ms, closingMs: closing.ms, deletingMs: deleting.ms, hasOverlay, outlastedClosing };
}

import type { Command } from 'commander';
import { snapshotWorkspace, type WorkspaceSnapshot } from '../../session/index.js';
import { Contender } from '../compare/contender.js';
import { addCompareFlags, type CompareFlags, type Entry, resolveContenders } from '../compare/flags.js';
import { LiveLines } from '../compare/live-lines.js';
import { showContender, showSummary } from '../compare/report.js';
import { showCopying } from '../copies/isolate-flags.js';
import { EXIT } from '../failures.js';
import { readPrompt } from '../input/prompt.js';
import { exitOnceStopped, interruptHooks, stopReason, stopSignal } from '../interrupts.js';
import { sandboxOf } from '../sandbox-flags.js';
import { screen } from '../view/screen.js';
import { warning } from '../view/style.js';

export function addCompareCommand(program: Command): void {
  const entries: Entry[] = [];
  const command = program
    .command('compare')
    .description('give one prompt to several agents, each in a private copy')
    .argument('[prompt...]', 'the prompt (default: stdin)');
  addCompareFlags(command, entries)
    .addHelpText(
      'after',
      `
The exit code is 0 if any agent succeeded. Your folder stays as it is, until you choose with "workspaces apply".

Example:
  acp-host compare -a claude -a codex -a codex --sandbox -p all --verify "npm test" "Fix the failing test"`,
    )
    .action(async (words: string[], flags: CompareFlags) => {
      const contenders = (await resolveContenders(command, entries)).map((own, index) => new Contender(index + 1, own));
      await compare(contenders, words, flags);
    });
}

async function compare(contenders: readonly Contender[], words: string[], flags: CompareFlags): Promise<void> {
  const { format, jobs } = flags;
  const prompt = await readPrompt(words, flags);
  if (contenders.some((contender) => contender.flags.permissions === undefined))
    screen.note(
      warning('A comparison cannot ask you, so it denies what an agent asks for. Choose with --permissions.'),
    );
  const snapshot = await takeSnapshot(contenders, flags);
  const live = new LiveLines(contenders, format);
  const conclude = (): number => {
    live.close();
    showSummary(contenders, snapshot.project, format);
    return stopReason()?.exitCode ?? exitCodeOf(contenders);
  };
  interruptHooks.onForcedExit = conclude;
  const waiting = contenders.values();
  async function runWaiting(): Promise<void> {
    for (const contender of waiting) {
      if (stopSignal.aborted) return;
      live.announce(contender);
      await contender.run(prompt, snapshot);
      showContender(contender, format);
    }
  }
  try {
    await Promise.all(contenders.slice(0, jobs).map(runWaiting));
  } finally {
    process.exitCode = conclude();
    interruptHooks.onForcedExit = undefined;
    await snapshot.discard();
  }
  exitOnceStopped();
}

/** Agents may have defaults of their own, so the snapshot leaves out only what none of them needs. */
async function takeSnapshot(contenders: readonly Contender[], { format }: CompareFlags): Promise<WorkspaceSnapshot> {
  using _status = screen.working('Copying the folder');
  const all = contenders.map(({ flags }) => flags);
  const excluded = all.flatMap(({ isolateExclude = [] }) => isolateExclude);
  const exclude = excluded.filter((path) => all.every(({ isolateExclude }) => isolateExclude?.includes(path)));
  return await snapshotWorkspace({
    cwd: all[0]?.cwd,
    exclude,
    sandbox: all.every(sandboxOf) && exclude.length === excluded.length,
    onProgress: showCopying(format),
    signal: stopSignal,
  });
}

/** If all failed in the same way, such as for lack of a sign-in, the code says which. */
function exitCodeOf(contenders: readonly Contender[]): number {
  const codes = new Set(contenders.map(({ failure }) => failure?.exitCode ?? EXIT.ok));
  if (codes.has(EXIT.ok)) return EXIT.ok;
  const [only = EXIT.failed] = codes;
  return codes.size === 1 ? only : EXIT.failed;
}

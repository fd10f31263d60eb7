import { type Command, type CommanderError, Option } from 'commander';
import {
  AgentOutcomeUnknownError,
  type PromptOptions,
  type SessionBinding,
  type Turn,
  type TurnResult,
} from '../../session/index.js';
import { onAbort, startTimer } from '../../support/deadline.js';
import { chooseAgent } from '../agent-choice.js';
import { AgentLog } from '../agent-log.js';
import { assertBackgroundFlags } from '../background/settings.js';
import type { CommandSession } from '../command-session.js';
import { assertCanBringBack, bringBack, copyOf, reportOn } from '../copies/closing.js';
import { addWayBackFlags } from '../copies/isolate-flags.js';
import {
  type Copy,
  type CopyReport,
  describeCopyInUse,
  showLeftovers,
  showRemedy,
  showReport,
} from '../copies/way-back.js';
import { type CommandError, EXIT, type Failure, showFailure } from '../failures.js';
import { oneOf, parseDuration } from '../flag-values.js';
import { addPromptFlags, type PromptFlags, readPrompt } from '../input/prompt.js';
import { exitOnceStopped, interruptHooks, stop, stopReason, stopSignal } from '../interrupts.js';
import type { SavePatch } from '../patch-file.js';
import { addBackgroundFlags, reachSession } from '../reach-session.js';
import { addResultFlags, type ResultFlags, readResultFlags, showResults } from '../result-flags.js';
import { addSessionFlags, permissionsOf, type SessionFlags } from '../session-flags.js';
import { promptFor } from '../slash-commands.js';
import { assertResumeFlags } from '../stored-conversations.js';
import { abandoned, detached, failureOfResult, timedOut } from '../turn-verdict.js';
import { showVerification, verificationOf } from '../verify-flags.js';
import { showDenials } from '../view/denials.js';
import { screen } from '../view/screen.js';
import { jsonLine, safeLine } from '../view/style.js';
import { type Format, showTurn } from '../view/turn-view.js';

const COMMAND_LOOKUP = { waitMs: 1000, listedBy: '/help in acp-host chat' };

interface RunFlags extends SessionFlags, PromptFlags, ResultFlags {
  readonly format: Format;
}

/** How far a run has come. */
interface RunProgress {
  binding?: SessionBinding;
  /** Set when the prompt is sent. */
  turn?: Turn;
  result?: TurnResult;
  workspace?: CopyReport;
  /** The name of the background session that has the prompt. */
  owner?: string;
}

export function addRunCommand(program: Command): void {
  const command = program
    .command('run')
    .description('run one prompt')
    .argument('[prompt...]', 'the prompt (default: stdin)');
  addSessionFlags(command);
  addBackgroundFlags(command, 'with --session: return at once, and let the turn go on without this terminal');
  addPromptFlags(addResultFlags(addWayBackFlags(command)))
    .option('--timeout <duration>', 'stop after this long, such as 90s or 10m (default: never)', parseDuration)
    .addOption(
      oneOf(
        new Option(
          '--format <format>',
          'text: the answer on stdout, progress on stderr; json: one event a line; quiet: the answer alone',
        ),
        ['text', 'json', 'quiet'],
      ).default('text'),
    )
    .addHelpText(
      'after',
      `
Exit codes:
  0 done, denials or not      3 sign-in needed     127 agent not found
  1 failed, empty or refused  4 outcome unknown    130 SIGINT
  2 bad usage                 124 timed out        143 SIGTERM

Examples:
  acp-host run --agent codex --permissions edits "Fix the failing test"
  acp-host run --agent codex --sandbox -p all --verify "npm test" --apply "Fix the failing test"
  git diff | acp-host run --agent claude --file - "Review this change"`,
    )
    .action(run);
}

/** A program that asked for JSON gets its `result` line even if the flags are wrong. */
export function reportRunUsageError({ message }: CommanderError, argv: readonly string[]): void {
  const wantsJson = argv.some((word, index) =>
    /^--format=json$/i.test(word === '--format' ? `${word}=${argv[index + 1]}` : word),
  );
  if (argv[0] === 'run' && wantsJson) printResultLine({}, { exitCode: EXIT.usage, code: 'bad_usage', message });
}

async function run(words: string[], flags: RunFlags): Promise<void> {
  const log = new AgentLog(flags);
  const progress: RunProgress = {};
  const disarm = startTimer(remainingMs(flags), () => stop(timedOut));
  interruptHooks.onForcedExit = () => conclude(flags, log, progress, abandonment(progress));

  let error: unknown;
  let copy: Copy | undefined;
  let prompt = '';
  let savePatch: SavePatch | undefined;
  // How the turn ended matters more than a failure after it.
  const noteFailure = (thrown: unknown): undefined => {
    if (error) showFailure(thrown);
    else error = thrown;
  };
  try {
    chooseAgent(flags);
    assertResumeFlags(flags);
    assertBackgroundFlags(flags);
    const check = verificationOf(flags);
    const { text, images } = await readPrompt(words, flags);
    prompt = text;
    const wanted = await readResultFlags(flags);
    savePatch = wanted.savePatch;
    await assertCanBringBack(flags);
    await reachSession(flags, log, flags.format, async (session, beforePrompt) => {
      progress.binding = session.binding;
      progress.owner = session.owner?.name;
      copy = copyOf(session);
      if (copy) progress.workspace = { id: copy.id, path: copy.path, state: 'kept' };
      // Text from a file or a pipe is not typed, and is sent as it is.
      const checked = words[0]?.startsWith('/') ? await promptFor(text, session, COMMAND_LOOKUP) : text;
      await beforePrompt();
      error = await runTurn(session, checked, { images, ...check, ...wanted.options }, flags, progress).then(
        () => errorOfTurn(progress, flags),
        (thrown: unknown) => thrown,
      );
      disarm();
    });
  } catch (thrown) {
    noteFailure(thrown);
  }
  disarm();
  // The agent has gone by now, so it cannot change the file afterwards.
  const ended = progress.result ?? (error instanceof AgentOutcomeUnknownError ? error : undefined);
  if (ended) await savePatch?.(ended.patch).catch(noteFailure);
  if (copy && !flags.background && !(error && progress.owner)) {
    const broughtBack =
      error || stopSignal.aborted ? undefined : await bringBack(copy, flags, prompt).catch(noteFailure);
    progress.workspace = broughtBack ?? (await reportOn(copy));
  }
  process.exitCode = conclude(flags, log, progress, error);
  interruptHooks.onForcedExit = undefined;
  exitOnceStopped();
}

async function runTurn(
  session: CommandSession,
  text: string,
  options: PromptOptions,
  flags: RunFlags,
  progress: RunProgress,
): Promise<void> {
  stopSignal.throwIfAborted();
  const permissions = session.owner?.permissions ?? permissionsOf(flags);
  // A turn that times out ends as expired, and one that is interrupted as canceled.
  const interrupted = new AbortController();
  const unsubscribe = onAbort(stopSignal, () => stopReason() !== timedOut && interrupted.abort());
  try {
    const turn = session.prompt(text, {
      ...options,
      attachments: flags.attach,
      timeoutMs: remainingMs(flags),
      signal: interrupted.signal,
    });
    if (flags.background) return await leaveTurn(turn, flags);
    progress.turn = turn;
    progress.result = await showTurn(turn, flags.format, {
      verbose: flags.verbose,
      stdoutIsTaken: options.output !== undefined,
    });
  } finally {
    const facts = progress.result ?? progress.turn?.soFar;
    if (facts) {
      showDenials(facts, permissions);
      showVerification(facts, flags, flags.format);
      showResults(facts, flags.format);
    }
    unsubscribe();
  }
}

async function leaveTurn(turn: ReturnType<CommandSession['prompt']>, { session, format }: RunFlags): Promise<void> {
  await turn.onItsWay;
  if (format === 'text')
    screen.note(
      safeLine(
        `It runs in the background. Next: acp-host sessions wait ${session}, or acp-host chat --session ${session}`,
      ),
    );
}

/** The timeout counts from the start of the process. */
function remainingMs({ timeout = Number.POSITIVE_INFINITY }: RunFlags): number {
  return Math.max(1, timeout - performance.now());
}

/** A stop closes dialogs and drops output, so it is an error even if the agent finished before the cancel arrived. */
function errorOfTurn({ result }: RunProgress, flags: RunFlags): CommandError | undefined {
  if (stopSignal.aborted || !result) return stopReason();
  return failureOfResult(result, remainingMs(flags));
}

function abandonment({ turn, result }: RunProgress): CommandError | undefined {
  return turn && !result ? abandoned : stopReason();
}

function conclude(flags: RunFlags, log: AgentLog, progress: RunProgress, error: unknown): number {
  // Output can fail after the turn has ended well.
  const cause = error ?? (stopReason()?.code === 'output_failed' ? stopReason() : undefined);
  const failure = cause === undefined ? undefined : log.explain(cause);
  if (flags.format === 'json')
    printResultLine(progress, failure, flags.background && !failure ? { outcome: 'pending' } : {});
  else if (progress.owner && progress.workspace?.state === 'kept') {
    if (flags.format === 'text') screen.note(describeCopyInUse(progress.workspace.id, progress.owner));
  } else if (progress.workspace && progress.binding) {
    showRemedy(
      cause,
      progress.workspace.id,
      progress.binding.cwd,
      { branch: flags.branch },
      progress.workspace.changes,
    );
    if (flags.format === 'text' || progress.workspace.state === 'kept')
      showReport(progress.workspace, progress.binding.cwd);
    if (!progress.owner) showLeftovers(progress.workspace);
  }
  return failure?.exitCode ?? Number(process.exitCode ?? EXIT.ok);
}

export function printResultLine(progress: RunProgress, failure: Failure | undefined, more: object = {}): void {
  const { result, binding, workspace } = progress;
  const isUnknown = failure?.exitCode === EXIT.outcomeUnknown || failure?.code === detached.code;
  const outcome = result?.outcome ?? (isUnknown ? 'unknown' : 'not_started');
  const error = result?.error ?? (failure && { code: failure.code, message: failure.message });
  screen.print(
    jsonLine({
      type: 'result',
      exitCode: failure?.exitCode ?? EXIT.ok,
      outcome,
      ...more,
      ...(result ?? progress.turn?.soFar),
      error,
      binding,
      workspace,
    }),
  );
}

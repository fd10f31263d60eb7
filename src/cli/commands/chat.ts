import type { Command } from 'commander';
import { AgentOutcomeUnknownError, type Session } from '../../session/index.js';
import { codeOf } from '../../support/errors.js';
import { shorten } from '../../support/text.js';
import { AgentLog } from '../agent-log.js';
import { failureOfBudget } from '../budget-flags.js';
import { CommandError, EXIT, showFailure, usageError } from '../failures.js';
import { interruptHooks, stop, stopReason, stopSignal } from '../interrupts.js';
import { addSessionFlags, parseSetting, permissionsOf, type SessionFlags, withSession } from '../session-flags.js';
import { abandoned, failureOfTurn } from '../turn-verdict.js';
import { AnswerView } from '../view/answer-view.js';
import { showDenials } from '../view/denials.js';
import { canAsk } from '../view/dialog.js';
import { LineEditor } from '../view/line-editor.js';
import { ProgressView } from '../view/progress-view.js';
import { screen } from '../view/screen.js';
import { describePlace, formatTable, paint, safeLine } from '../view/style.js';
import { showTurn } from '../view/turn-view.js';

const ENDS_THE_CHAT: readonly unknown[] = ['session_unusable', 'budget_exceeded'];
const OWN_COMMANDS = [
  ['/help', 'list the commands'],
  ['/settings', "list the agent's settings"],
  ['/set', 'change one, as in /set model=NAME'],
  ['/exit', 'leave, as Ctrl-D does'],
];

export function addChatCommand(program: Command): void {
  addSessionFlags(program.command('chat').description('talk with an agent, turn by turn')).action(chat);
}

async function chat(flags: SessionFlags): Promise<void> {
  if (!canAsk()) throw usageError('chat needs a terminal. In a script, use: acp-host run --session NAME');
  const log = new AgentLog(flags);
  try {
    await withSession(flags, log, 'text', (session, beforePrompt) => converse(session, beforePrompt, flags, log));
    const reason = stopReason();
    if (reason?.code === 'interrupted') process.exitCode = reason.exitCode;
    else stopSignal.throwIfAborted();
  } catch (error) {
    process.exitCode = log.explain(error).exitCode;
  }
}

async function converse(
  session: Session,
  beforePrompt: () => Promise<void>,
  flags: SessionFlags,
  log: AgentLog,
): Promise<void> {
  const { agent, binding } = session;
  screen.note(
    `${paint('bold', safeLine([agent.name, agent.version].filter(Boolean).join(' ')))} in ${safeLine(describePlace(binding))}`,
  );
  screen.note(paint('dim', '/help lists commands. Ctrl-C cancels a turn; a second one exits.'));
  const editor = new LineEditor(async (line) =>
    (await listCommands(session)).flatMap(([name = '']) => (line.startsWith('/') && name.startsWith(line) ? name : [])),
  );
  let attachments = flags.attach;
  let lost: unknown;
  showActivity(session, editor, flags).catch((error: unknown) => {
    lost = error;
    stop(new CommandError('agent_lost', 'The agent has gone.', EXIT.failed));
  });

  while (!stopSignal.aborted) {
    const line = (await editor.read())?.trim();
    if (line === undefined || line === '/exit') break;
    try {
      if (line === '' || (await runOwnCommand(line, session))) continue;
      await beforePrompt();
      const attach = attachments;
      attachments = undefined;
      await takeTurn(line, session, { ...flags, attach });
    } catch (error) {
      if (error instanceof AgentOutcomeUnknownError || ENDS_THE_CHAT.includes(codeOf(error))) throw error;
      log.explain(error);
    }
  }
  if (lost) throw lost;
}

async function takeTurn(text: string, session: Session, flags: SessionFlags): Promise<void> {
  const permissions = permissionsOf(flags);
  const turn = session.prompt(text, {
    attachments: flags.attach,
    signal: stopSignal,
    timeoutMs: Number.POSITIVE_INFINITY,
  });
  interruptHooks.onCtrlC = () => {
    interruptHooks.onCtrlC = undefined;
    screen.note(paint('dim', 'Canceling. Ctrl-C again exits.'));
    void turn.cancel();
    return true;
  };
  interruptHooks.onForcedExit = () => showFailure(abandoned).exitCode;
  try {
    const result = await showTurn(turn, 'text', {
      verbose: flags.verbose,
      reasoning: true,
      asking: permissions === 'ask',
    });
    showDenials(result, permissions);
    const overspent = failureOfBudget(result);
    if (overspent) throw overspent;
    const failure = failureOfTurn(result);
    if (result.outcome === 'canceled')
      screen.note(paint('yellow', result.cancelRequested ? 'Canceled.' : `${failure?.message}`));
    else if (failure) throw failure;
    screen.note('');
  } finally {
    interruptHooks.onCtrlC = interruptHooks.onForcedExit = undefined;
  }
}

/** Runs one of the chat's own slash commands. Returns false for any other line, which goes to the agent. */
async function runOwnCommand(line: string, session: Session): Promise<boolean> {
  if (line === '/help') screen.note(formatTable(await listCommands(session)));
  else if (line === '/settings' || line === '/set') screen.note(formatTable(await listSettings(session)));
  else if (/^\/set \S.*=/.test(line)) {
    await session.configure({ config: parseSetting(line.slice('/set '.length)) });
    screen.note(formatTable(await listSettings(session)));
  } else if (line.startsWith('/set ')) throw usageError('Type /set key=value. /settings lists the keys.');
  else return false;
  return true;
}

async function listCommands(session: Session): Promise<string[][]> {
  const offered = (await session.listCommands()).map(({ name, summary = '' }) => [
    `/${safeLine(name)}`,
    shorten(summary, 100),
  ]);
  return [...OWN_COMMANDS, ...offered];
}

async function listSettings(session: Session): Promise<string[][]> {
  const rows = (await session.listSettings()).map(({ name, value, choices }) => [
    name,
    String(value),
    typeof value === 'boolean' ? 'true, false' : choices.map((choice) => choice.name).join(', '),
  ]);
  return [['SETTING', 'VALUE', 'CHOICES'], ...rows];
}

/** Some agents speak again after a turn, when a background job ends. */
async function showActivity(session: Session, editor: LineEditor, { verbose }: SessionFlags): Promise<void> {
  const views = [new AnswerView(), new ProgressView({ verbose })];
  for await (const event of session.watchActivity()) {
    await editor.stepAside();
    for (const view of views) view.show(event);
  }
}

import { type Command, Option } from 'commander';
import { isSameAgent } from '../../agents/agent-names.js';
import { holdersOf } from '../../process/file-lock.js';
import type { Code } from '../../support/codes.js';
import { messageOf } from '../../support/errors.js';
import { escapeControls, quote } from '../../support/text.js';
import { locateStore, readStore } from '../../workspace/copy/store.js';
import { noteWaitingApproval } from '../background/remote-approvals.js';
import { stopOwner } from '../background/stop-owner.js';
import { commandFor, describeCopyInUse } from '../copies/way-back.js';
import { findDefaultFiles } from '../defaults/files.js';
import { resolveDefaults } from '../defaults/resolve.js';
import { CommandError, EXIT, showFailure } from '../failures.js';
import { listFormatOption, oneOf } from '../flag-values.js';
import { stopSignal } from '../interrupts.js';
import { formatRecords, type LogFormat } from '../journal/log-view.js';
import { JournalReader, type SessionState, waitForEnding } from '../journal/reader.js';
import { deleteNamedSession, listNamedSessions, placeOf, type SessionRecord } from '../named-sessions.js';
import { assertOneAgent } from '../recalled-sessions.js';
import type { PlaceFlags } from '../remote-flags.js';
import { findOwner, lockOf } from '../session-files.js';
import { showVerification } from '../verify-flags.js';
import { screen } from '../view/screen.js';
import {
  briefLine,
  describePlace,
  formatTable,
  jsonLine,
  paint,
  safeLine,
  safeProse,
  safeText,
  warning,
} from '../view/style.js';
import type { Format } from '../view/turn-view.js';

type NameFlags = PlaceFlags & { readonly agent?: string };

export function addSessionsCommand(program: Command): void {
  const sessions = program
    .command('sessions')
    .description('list, follow, stop or delete the sessions that --session has named');
  sessions
    .command('list')
    .description('list named sessions, of every folder')
    .addOption(listFormatOption())
    .action(list);
  const byName = (verb: string, description: string): Command =>
    sessions
      .command(verb)
      .description(description)
      .argument('<name>')
      .option('-a, --agent <name>', 'the agent, as "sessions list" shows it, if several have that name')
      .option('--cwd <folder>', "the session's folder (default: the current one)")
      .option('--ssh <destination>', 'the machine, for a session that was started with --ssh')
      .option('--url <url>', 'the URL, for a session that was started with --url')
      .option('--no-defaults', 'skip the folder and the machine in your config file');
  byName('wait', 'wait for the latest prompt, print its answer, and exit as its run would have')
    .addOption(listFormatOption())
    .action(wait);
  byName('log', "print the session's journal")
    .addOption(
      oneOf(new Option('--format <format>', 'json prints one record a line'), ['text', 'json', 'markdown']).default(
        'text',
      ),
    )
    .option('--follow', 'go on printing until the session stops')
    .action(log);
  byName('stop', 'end a background session; its conversation stays').action(stopSession);
  byName('delete', "forget a name and its journal; the agent's own history stays").action(remove);
}

async function list({ format }: { format: string }): Promise<void> {
  const rows = [];
  for (const { name, updatedAt, binding, file } of await listNamedSessions(showBroken))
    rows.push({ name, state: await stateOf(file), updatedAt, binding });
  if (format === 'json') screen.print(rows.map(jsonLine).join(''));
  else if (rows.length === 0) screen.note('There are no named sessions. Start one with: acp-host run --session NAME');
  else {
    const cells = rows.map(({ name, state, updatedAt, binding }) => [
      name,
      state === 'waiting' ? 'waiting for an answer' : state,
      binding.agent,
      updatedAt.replace(/\.\d+/, ''),
      describePlace(binding),
    ]);
    screen.print(formatTable([['NAME', 'STATE', 'AGENT', 'LAST USED', 'FOLDER'], ...cells]));
  }
}

async function stateOf(file: string): Promise<SessionState> {
  if (holdersOf(lockOf(file)).length === 0) return 'stopped';
  await using reader = new JournalReader(file);
  await reader.read().catch(showBroken);
  return reader.state;
}

async function wait(name: string, { format, ...flags }: NameFlags & { format: Format }): Promise<void> {
  const record = await findOne(name, flags);
  const { file, binding } = record;
  const onWaiting = (): void => void (findOwner(file) && noteWaitingApproval(name));
  const found = await waitForEnding(file, { onWaiting });
  if (!found)
    throw new CommandError(
      'session_not_found',
      `The journal of the session ${quote(name)} has no prompt to wait for.`,
      EXIT.failed,
    );
  const {
    ending: { outcome, failure, result },
    text,
  } = found;
  const exitCode = failure?.exitCode ?? EXIT.ok;
  if (format === 'json') {
    const error = result?.error ?? (failure && { code: failure.code, message: failure.message });
    screen.print(jsonLine({ type: 'result', exitCode, outcome, ...result, text, error, binding }));
  } else if (result?.output !== undefined) screen.print(`${escapeControls(JSON.stringify(result.output))}\n`);
  else if (text) screen.print((process.stdout.isTTY ? safeText : safeProse)(text.endsWith('\n') ? text : `${text}\n`));
  for (const { message } of result?.warnings ?? []) screen.note(warning(message));
  for (const { title } of result?.denials ?? []) screen.note(`${paint('yellow', 'Denied:')} ${briefLine(title)}`);
  showVerification(result ?? {}, { verbose: true }, format);
  if (format === 'text') await showCopyOf(record);
  if (failure) showFailure(new CommandError(failure.code as Code, failure.message, exitCode));
  process.exitCode = exitCode;
}

async function showCopyOf({ name, file, binding: { workspace, cwd } }: SessionRecord): Promise<void> {
  if (workspace === undefined) return;
  if (findOwner(file)) return screen.note(describeCopyInUse(workspace, name));
  // Looking into the copy would hold it, just when the run that has ended may want to apply it.
  if ((await readStore(await locateStore(undefined))).some(({ id }) => id === workspace))
    screen.note(`The session has a private copy. To see its work: ${commandFor('diff', workspace, cwd, [])}`);
}

async function log(
  name: string,
  { format, follow, ...flags }: NameFlags & { format: LogFormat; follow?: boolean },
): Promise<void> {
  await using reader = new JournalReader((await findOne(name, flags)).file);
  screen.print(formatRecords(await reader.read(), format));
  // One more read follows the stop, for what was written just before it.
  for (let isLive = follow; isLive; await screen.catchUp(stopSignal)) {
    isLive = reader.state !== 'stopped';
    screen.print(formatRecords(await reader.readLater(), format));
  }
}

async function stopSession(name: string, flags: NameFlags): Promise<void> {
  const { file } = await findOne(name, flags);
  const owner = findOwner(file);
  const [holder] = holdersOf(lockOf(file));
  if (!owner && holder) {
    const message = `Process ${Number.parseInt(holder, 10)} has the session ${name} in the foreground, or is opening or closing it. It was left alone.`;
    throw new CommandError('session_in_use', message, EXIT.failed);
  }
  if (owner) await stopOwner(owner);
  screen.note(safeLine(owner ? `Stopped the session ${name}.` : `The session ${name} is not running.`));
}

async function remove(name: string, flags: NameFlags): Promise<void> {
  for (const record of await findAll(name, flags)) await deleteNamedSession(record);
  screen.note(`Deleted the session ${safeLine(name)}.`);
}

/** Two commands with one program can share a name. The one that is running is meant, or else the latest. */
async function findOne(name: string, flags: NameFlags): Promise<SessionRecord> {
  const records = await findAll(name, flags);
  return records.find(({ file }) => findOwner(file)) ?? (records[0] as SessionRecord);
}

async function findAll(name: string, { agent, ...flags }: NameFlags): Promise<SessionRecord[]> {
  const { cwd, ssh, url }: PlaceFlags = (await resolveDefaults(flags, findDefaultFiles(flags))).values;
  const place = await placeOf({ cwd, ssh, url });
  const matches = (await listNamedSessions(showBroken)).filter(
    ({ binding, ...record }) =>
      record.name.normalize() === name.normalize() &&
      binding.cwd === place.cwd &&
      binding.location === place.location &&
      isSameAgent(agent ?? binding.agent, binding.agent),
  );
  if (matches.length === 0) {
    const message = `There is no session ${quote(name)} in ${describePlace(place)}. "acp-host sessions list" shows each one's agent and folder.`;
    throw new CommandError('session_not_found', message, EXIT.failed);
  }
  assertOneAgent(name, matches, '--agent');
  return matches;
}

function showBroken(error: unknown): void {
  screen.note(warning(messageOf(error)));
}

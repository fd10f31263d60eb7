import type { Command } from 'commander';
import { type KeptWorkspace, listWorkspaces } from '../../session/index.js';
import { ignore } from '../../support/cleanup.js';
import { quote } from '../../support/text.js';
import {
  applyCopy,
  type CopyReport,
  commitCopy,
  describeCopyInUse,
  type Selection,
  showLeftovers,
  showRemedy,
  showReport,
  warnOfFailedCheck,
} from '../copies/way-back.js';
import { CommandError, EXIT, showFailure, usageError } from '../failures.js';
import { collect, listFormatOption, notBlank } from '../flag-values.js';
import { listNamedSessions, placeOf } from '../named-sessions.js';
import { findOwner } from '../session-files.js';
import { colourDiffLine } from '../view/diff.js';
import { screen } from '../view/screen.js';
import { formatTable, jsonLine, safeLine, safeText } from '../view/style.js';

interface Flags extends Selection {
  readonly cwd?: string;
  readonly format: string;
}

export function addWorkspacesCommand(program: Command): void {
  const workspaces = program.command('workspaces').description('review and apply the work that --isolate has kept');
  const add = (name: string, description: string): Command =>
    workspaces
      .command(name)
      .description(description)
      .option('--cwd <folder>', 'the folder that was copied (default: the current one)')
      .addOption(listFormatOption());
  const addForOne = (name: string, description: string): Command =>
    add(name, description).argument('[id]', 'needed if the folder has several copies');
  const selecting = (command: Command): Command =>
    command
      .option('--allow <path>', 'take the change to this protected file too; repeatable', collect)
      .option('--exclude <path>', 'leave this path out; repeatable', collect);

  add('list', "list the folder's private copies").action(list);
  addForOne('diff', 'print the changes that are not applied, as a patch').action(diff);
  selecting(addForOne('apply', 'merge the changes into the folder, all or nothing')).action(apply);
  selecting(addForOne('commit', 'commit the changes to a new branch, and leave the checkout alone'))
    .requiredOption('--branch <name>', 'the new branch', notBlank)
    .option('-m, --message <text>', 'the commit message', notBlank)
    .action(commit);
  addForOne('discard', 'delete the copy, with the changes that are not applied').action(discard);
}

async function list(flags: Flags): Promise<void> {
  const { cwd, copies } = await copiesOf(flags);
  const rows = copies.map(({ id, project, path, agent, label, createdAt, isInUse, failedCheck }) => ({
    id,
    project,
    path,
    agent,
    label,
    createdAt,
    isInUse,
    failedCheck,
  }));
  if (flags.format === 'json') return screen.print(rows.map(jsonLine).join(''));
  if (rows.length === 0) return screen.note(describeNone(cwd));
  const cells = rows.map(({ id, agent, label, createdAt, isInUse, failedCheck, path }) => [
    id,
    label ?? agent,
    createdAt.replace(/\.\d+/, ''),
    `${isInUse ? 'in use' : 'kept'}${failedCheck ? ', check failed' : ''}`,
    path,
  ]);
  screen.print(formatTable([['ID', 'AGENT', 'MADE', 'STATE', 'FOLDER'], ...cells]));
}

async function diff(id: string | undefined, flags: Flags): Promise<void> {
  const copy = await choose(id, flags);
  const { changes, patch } = await copy.diff();
  if (flags.format === 'json') return screen.print(jsonLine({ id: copy.id, changes, patch }));
  if (changes.length === 0) return screen.note('The private copy has no changes to apply.');
  if (patch === undefined) {
    const message = `The changes are too large for a patch. --format json lists them, and the files are in ${copy.path}.`;
    throw new CommandError('patch_not_written', message, EXIT.failed);
  }
  // A terminal must not act on what the agent wrote, and git needs it exactly.
  screen.print(process.stdout.isTTY ? safeText(patch).replace(/^.+$/gm, colourDiffLine) : patch);
}

function apply(id: string | undefined, flags: Flags): Promise<void> {
  return bringBack(id, flags, (copy) => applyCopy(copy, flags));
}

function commit(id: string | undefined, flags: Flags & { branch: string; message?: string }): Promise<void> {
  return bringBack(id, flags, (copy) =>
    commitCopy(copy, { ...flags, message: flags.message ?? `Add the work of ${copy.agent}` }),
  );
}

async function bringBack(
  id: string | undefined,
  flags: Flags,
  act: (copy: KeptWorkspace) => Promise<CopyReport>,
): Promise<void> {
  const copy = await choose(id, flags);
  warnOfFailedCheck(copy);
  try {
    const report = await act(copy);
    if (flags.format === 'json') return screen.print(jsonLine({ ...report, failedCheck: copy.failedCheck }));
    showReport(report, copy.project);
    showLeftovers(report);
  } catch (error) {
    process.exitCode = showFailure(error).exitCode;
    showRemedy(error, copy.id, copy.project, flags, (await copy.diff().catch(ignore))?.changes);
  }
}

async function discard(id: string | undefined, flags: Flags): Promise<void> {
  const copy = await choose(id, flags);
  await copy.discard();
  if (flags.format === 'json') screen.print(jsonLine({ id: copy.id, state: 'discarded' }));
  else screen.note(`Discarded the private copy ${copy.id}.`);
}

async function copiesOf(flags: Flags): Promise<{ cwd: string; copies: readonly KeptWorkspace[] }> {
  const { cwd } = await placeOf({ cwd: flags.cwd });
  return { cwd, copies: await listWorkspaces({ cwd }) };
}

async function choose(id: string | undefined, flags: Flags): Promise<KeptWorkspace> {
  const { cwd, copies } = await copiesOf(flags);
  const [copy, ...others] = copies.filter((one) => id === undefined || one.id === id);
  const ids = copies.map((one) => one.id).join(', ');
  if (others.length > 0) throw usageError(`This folder has several private copies. Give one of their IDs: ${ids}.`);
  if (copy?.isInUse) await refuseIfInBackground(copy.id);
  if (copy) return copy;
  const message = id && ids ? `There is no private copy ${quote(id)} of ${cwd}. It has: ${ids}.` : describeNone(cwd);
  throw new CommandError('workspace_gone', message, EXIT.failed);
}

/** The library knows only the process that holds a copy, and a person has no terminal in which to close that one. */
async function refuseIfInBackground(id: string): Promise<void> {
  const sessions = await listNamedSessions(ignore);
  const holder = sessions.find(({ binding, file }) => binding.workspace === id && findOwner(file));
  if (holder) throw new CommandError('workspace_in_use', describeCopyInUse(id, holder.name), EXIT.failed);
}

function describeNone(cwd: string): string {
  return safeLine(`There is no private copy of ${cwd}. "acp-host prune" lists those of every folder.`);
}

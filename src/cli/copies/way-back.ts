import { existsSync, realpathSync } from 'node:fs';
import { posix } from 'node:path';
import { join as joinWords } from 'shlex';
import { type SessionWorkspace, type TurnResult, type WorkspaceDiff, WorkspaceError } from '../../session/index.js';
import { shorten } from '../../support/text.js';
import { countFiles, linesOf, showLines } from '../view/changes-view.js';
import { screen } from '../view/screen.js';
import { safeLine, warning } from '../view/style.js';

const SHOWN_FILES = 20;
const MAX_SUBJECT_LENGTH = 72;

type Changes = NonNullable<TurnResult['changes']>;

/** A private copy, of a session or from the list of kept ones. */
export type Copy = Pick<SessionWorkspace, 'diff' | 'apply' | 'commit' | 'discard'> & {
  readonly id: string;
  readonly path: string;
};

export interface Selection {
  readonly allow?: readonly string[];
  readonly exclude?: readonly string[];
}

/** An apply, or with `branch` a commit. */
interface Request extends Selection {
  readonly branch?: string;
  readonly message?: string;
}

/** What became of a copy's changes, as JSON output has it. */
export interface CopyReport {
  readonly id: string;
  readonly path: string;
  readonly state: 'unchanged' | 'kept' | 'applied' | 'committed';
  readonly changes?: Changes;
  readonly failedCheck?: WorkspaceDiff['failedCheck'];
  readonly branch?: string;
  readonly commit?: string;
}

/** Call it once the session has closed, which removes a copy that has no work. */
export async function inspectCopy(copy: Copy): Promise<CopyReport> {
  const { changes, failedCheck } = await copy.diff();
  return { id: copy.id, path: copy.path, state: existsSync(copy.path) ? 'kept' : 'unchanged', changes, failedCheck };
}

export async function applyCopy(copy: Copy, { allow, exclude }: Selection = {}): Promise<CopyReport> {
  using _status = screen.working('Applying the changes');
  const { changes } = await copy.apply({ allow, exclude });
  return { id: copy.id, path: copy.path, state: 'applied', changes };
}

export async function commitCopy(
  copy: Copy,
  { branch, message, allow, exclude }: Selection & { readonly branch: string; readonly message: string },
): Promise<CopyReport> {
  using _status = screen.working('Committing the changes');
  const { warnings, ...made } = await copy.commit({ branch, message, allow, exclude });
  for (const { message } of warnings) screen.note(warning(message));
  return { id: copy.id, path: copy.path, state: 'committed', ...made };
}

/** Only the first line, since the rest of a prompt is often a log or a diff. */
export function commitMessageFor(prompt: string): string {
  return safeLine(shorten(/\S.*/.exec(prompt)?.[0].trimEnd() ?? "Add the agent's work", MAX_SUBJECT_LENGTH));
}

/** Says what became of the changes, and what to type next if they are still in the copy. */
export function showReport({ id, path, state, changes, branch = '' }: CopyReport, project: string): void {
  const files = changes ? `changes to ${countFiles(changes.length)}` : 'changes';
  const heading = {
    unchanged: 'The private copy has no changes to apply.',
    kept:
      changes?.length === 0
        ? `The private copy ${id} has no changes to apply, but is kept for other work, such as a stash, a branch or an ignored file. It is in ${safeLine(path)}.`
        : `The private copy ${id} is kept, with ${files} that are not applied.`,
    applied:
      changes?.length === 0 ? 'Your folder is unchanged: nothing new was left to apply.' : `Applied the ${files}.`,
    committed: `Committed the ${files} to the new branch ${safeLine(branch)}.`,
  }[state];
  if (changes?.length) showLines(heading, linesOf({ changes }), SHOWN_FILES);
  else screen.note(heading);
  if (state !== 'kept') return;
  screen.note('Next, one of:');
  for (const [verb = '', ...flags] of [['diff'], ['apply'], ['commit', '--branch', 'NAME'], ['discard']])
    screen.note(`  ${commandFor(verb, id, project, flags)}`);
}

/** The commands that `showReport` suggests have to wait while a background session uses the copy. */
export function describeCopyInUse(id: string, name: string): string {
  return safeLine(
    `The session ${name} works in the private copy ${id}. To see or take its work, type /diff or /apply in "acp-host chat --session ${name}", ` +
      `or use "acp-host workspaces" after "acp-host sessions stop ${name}".`,
  );
}

/** Call it once the session has closed. What did not go back, such as an ignored file, is otherwise easy to miss. */
export function showLeftovers({ id, path, state }: CopyReport): void {
  if (state !== 'kept' && existsSync(path))
    screen.note(`The private copy ${id} has other work, and stays until you discard it. It is in ${safeLine(path)}.`);
}

/** The library's message names its options. This gives the command to type: the refused one, with more flags. */
export function showRemedy(error: unknown, id: string, project: string, refused: Request, pending?: Changes): void {
  if (!(error instanceof WorkspaceError) || error.paths.length === 0 || error.paths.length > SHOWN_FILES) return;
  const { branch, message, allow = [], exclude = [] } = refused;
  const each = (flag: string, values: readonly (string | undefined)[]): string[] =>
    values.flatMap((value) => (value === undefined ? [] : [flag, value]));
  const withEach = (flag: string): string =>
    commandFor(branch === undefined ? 'apply' : 'commit', id, project, [
      ...[...each('--branch', [branch]), ...each('--message', [message])],
      ...[...each('--allow', allow), ...each('--exclude', exclude), ...each(flag, error.paths)],
    ]);
  if (error.code === 'workspace_protected') screen.note(`If you have read and trust them: ${withEach('--allow')}`);
  const hasRest = !pending || withoutPaths(pending, [...error.paths, ...exclude]).length > 0;
  if (hasRest && (error.code === 'workspace_protected' || error.code === 'workspace_conflict'))
    screen.note(`To take the rest without them: ${withEach('--exclude')}`);
}

/** The changes that `--exclude` with these paths would leave. */
export function withoutPaths(changes: Changes, paths: readonly string[]): Changes {
  const isLeftOut = (path: string): boolean => paths.some((named) => `${path}/`.startsWith(posix.join(named, '/')));
  return changes.flatMap((change): Changes => {
    const { path, previousPath = path } = change;
    // A rename is applied as a deletion and a creation, and either can be left out.
    if (isLeftOut(path)) return isLeftOut(previousPath) ? [] : [{ changeKind: 'deleted', path: previousPath }];
    return [isLeftOut(previousPath) ? { changeKind: 'created', path } : change];
  });
}

export function warnOfFailedCheck({ failedCheck }: Pick<WorkspaceDiff, 'failedCheck'>): void {
  if (failedCheck)
    screen.note(warning(`The latest check of this work failed, with exit code ${failedCheck.exitCode}.`));
}

export function commandFor(verb: string, id: string, project: string, flags: readonly string[]): string {
  const place = project === realpathSync('.') ? [] : ['--cwd', project];
  return safeLine(joinWords(['acp-host', 'workspaces', verb, id, ...place, ...flags]));
}

import { Command } from 'commander';
import { split } from 'shlex';
import { ignore } from '../../support/cleanup.js';
import type { CommandSession } from '../command-session.js';
import { copyOf, reportOn } from '../copies/closing.js';
import {
  applyCopy,
  type Copy,
  describeCopyInUse,
  type Selection,
  showReport,
  warnOfFailedCheck,
  withoutPaths,
} from '../copies/way-back.js';
import { usageError } from '../failures.js';
import { collect } from '../flag-values.js';
import { countFiles, linesOf, showLines } from '../view/changes-view.js';
import { confirm } from '../view/dialog.js';
import { screen } from '../view/screen.js';

/** The chat's `/apply`. It shows the changes, and merges them if the person agrees. */
export async function applyFromChat(words: string, session: CommandSession): Promise<void> {
  const copy = requireCopy(session);
  const selection = parseSelection(words);
  const pending = await copy.diff();
  if (pending.changes.length === 0) return screen.note('The private copy has no changes to apply.');
  const changes = withoutPaths(pending.changes, selection.exclude ?? []);
  if (changes.length === 0) return screen.note('--exclude leaves no changes to apply.');
  const leftOut = new Set(pending.changes.map(({ path }) => path));
  for (const { path } of changes) leftOut.delete(path);
  showLines('Not yet applied', linesOf({ ...pending, changes }, leftOut));
  warnOfFailedCheck(pending);
  if (await confirm('Apply these changes to your folder?'))
    showReport(await applyCopy(copy, selection), session.binding.cwd);
  else screen.note('Nothing was changed.');
}

/** The chat's `/discard`. Resolves to whether the person agrees. */
export async function confirmDiscard(session: CommandSession): Promise<boolean> {
  const copy = requireCopy(session);
  if (session.owner)
    throw usageError(
      `The background session uses this copy. Stop the session, then run: acp-host workspaces discard ${copy.id}`,
    );
  const { changes } = await copy.diff();
  const agreed = await confirm(
    `Delete the private copy, with its changes to ${countFiles(changes.length)}, and leave?`,
  );
  if (!agreed) screen.note('Nothing was changed.');
  return agreed;
}

/** Call it once the session has closed. */
export async function leaveCopy(session: CommandSession, discards: boolean): Promise<void> {
  const copy = copyOf(session);
  if (!copy) return;
  if (session.owner) return screen.note(describeCopyInUse(copy.id, session.owner.name));
  if (!discards) return showReport(await reportOn(copy), session.binding.cwd);
  await copy.discard();
  screen.note(`Discarded the private copy ${copy.id}.`);
}

function requireCopy(session: CommandSession): Copy {
  const copy = copyOf(session);
  if (!copy) throw usageError('This chat works in the folder itself. Start it with --isolate for a private copy.');
  return copy;
}

function parseSelection(words: string): Selection {
  try {
    return new Command()
      .exitOverride()
      .configureOutput({ writeOut: ignore, writeErr: ignore })
      .option('--allow <path>', '', collect)
      .option('--exclude <path>', '', collect)
      .parse(split(words), { from: 'user' })
      .opts();
  } catch {
    throw usageError('Type /apply, with --allow PATH for a protected file, or --exclude PATH to leave one out.');
  }
}

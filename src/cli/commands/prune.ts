import type { Command } from 'commander';
import { messageOf } from '../../support/errors.js';
import { formatBytes } from '../../support/text.js';
import { EXIT, usageError } from '../failures.js';
import { listFormatOption } from '../flag-values.js';
import { stopSignal } from '../interrupts.js';
import { measure } from '../prune/folders.js';
import { type Kept, listKept, type State } from '../prune/kept.js';
import { canAsk, confirm } from '../view/dialog.js';
import { screen } from '../view/screen.js';
import { formatTable, jsonLine, safeLine, warning } from '../view/style.js';

type Row = Kept & { readonly state: State; readonly bytes: number };

const REASONS_TO_KEEP: Partial<Record<State, string>> = {
  unapplied:
    'This copy may hold work, so it is kept. See: acp-host workspaces diff NAME --cwd FOLDER, and then apply or discard.',
  unreachable: 'The workspace is missing, but its drive may not be mounted, so this is kept.',
  unknown: 'This home has no record of its workspace, so it is kept. Delete its folder if you are done with it.',
};

export function addPruneCommand(program: Command): void {
  program
    .command('prune')
    .description('show what acp-host keeps on disk, and remove what belongs to a workspace that is gone')
    .option('-y, --yes', 'remove without asking')
    .addOption(listFormatOption())
    .action(prune);
}

async function prune({ yes, format }: { yes?: boolean; format: string }): Promise<void> {
  const rows: Row[] = [];
  for (const kept of await listKept((error) => screen.note(warning(messageOf(error)))))
    rows.push({ ...kept, state: await kept.findState(), bytes: await measure(kept.path) });
  if (format === 'json') screen.print(rows.map(jsonLine).join(''));
  else showTable(rows);

  const gone = rows.filter(({ state }) => state === 'gone');
  if (gone.length === 0) screen.note('There is nothing to remove.');
  else if (yes || (await mayRemove(gone))) screen.note(`Removed ${summarize(await remove(gone))}.`);
}

function showTable(rows: readonly Row[]): void {
  const cells = rows.map((row) => [row.kind, row.name, formatBytes(row.bytes), row.state, row.workspace ?? row.path]);
  if (rows.length > 0) screen.print(formatTable([['KIND', 'NAME', 'SIZE', 'STATE', 'FOLDER'], ...cells]));
  screen.note(`In all: ${summarize(rows)}.`);
  for (const [state, reason] of Object.entries(REASONS_TO_KEEP))
    if (rows.some((row) => row.state === state)) screen.note(`${state}: ${reason}`);
}

async function mayRemove(gone: readonly Row[]): Promise<boolean> {
  const what = `what is marked "gone" (${summarize(gone)}), with the conversations in it`;
  if (!canAsk()) throw usageError(`Nothing was removed, since there is no terminal to ask in. --yes removes ${what}.`);
  const agreed = await confirm(`Remove ${what}?`);
  stopSignal.throwIfAborted();
  return agreed;
}

async function remove(gone: readonly Row[]): Promise<Row[]> {
  const removed: Row[] = [];
  for (const row of gone) {
    stopSignal.throwIfAborted();
    // The workspace may have come back while the question was open.
    if ((await row.findState()) !== 'gone') continue;
    try {
      await row.remove?.();
      removed.push(row);
    } catch (error) {
      process.exitCode = EXIT.failed;
      screen.note(warning(safeLine(`${row.path} could not be removed: ${messageOf(error)}`)));
    }
  }
  return removed;
}

function summarize(rows: readonly Row[]): string {
  const bytes = rows.reduce((sum, row) => sum + row.bytes, 0);
  return `${rows.length} ${rows.length === 1 ? 'item' : 'items'}, ${formatBytes(bytes)}`;
}

import type { SessionWorkspace, TurnResult } from '../../session/index.js';
import { messageOf } from '../../support/errors.js';
import { shorten } from '../../support/text.js';
import { withDialog } from '../view/dialog.js';
import { colourDiffLine } from '../view/diff.js';
import { screen } from '../view/screen.js';
import { briefLine, paint, safeLine, warning, withGutter } from '../view/style.js';

const MAX_SHOWN_LINES = 2000;

type Changes = Pick<TurnResult, 'changes' | 'patch'>;

interface ShownTurn {
  readonly title: string;
  readonly lines: readonly string[];
}

/** The chat's `/diff`, `/undo` and `/redo`. */
export class TurnChanges {
  readonly #workspace: SessionWorkspace;
  readonly #done: ShownTurn[] = [];
  #undone: ShownTurn[] = [];
  #missedLastTurn = false;

  constructor(workspace: SessionWorkspace) {
    this.#workspace = workspace;
  }

  noteTurn(prompt: string, result: Changes): void {
    const count = result.changes?.length;
    this.#missedLastTurn = count === undefined;
    if (!count) return;
    this.#done.push({ title: `"${safeLine(shorten(prompt, 34))}"`, lines: linesOf(result) });
    this.#undone = [];
    screen.note(paint('dim', `${countFiles(count)} changed on disk; see /diff or /undo`));
  }

  async show(): Promise<void> {
    const latest = this.#done.at(-1);
    // With no turn to show, the session knows whether that is because nothing can be tracked here.
    const obstacle = latest ? undefined : await this.#workspace.diff().then(() => undefined, messageOf);
    if (obstacle) return screen.note(`/diff is off. ${safeLine(obstacle)}`);
    if (this.#missedLastTurn) screen.note(warning('The changes of the last turn are unknown: it was not recorded.'));
    if (!latest) return screen.note('There are no changes to show.');
    showLines(`Changed on disk during ${latest.title}`, latest.lines);
  }

  /** Shows what an undo or a redo would change, and does it if the person agrees. */
  async move(direction: 'undo' | 'redo'): Promise<void> {
    const [from, to] = direction === 'undo' ? [this.#done, this.#undone] : [this.#undone, this.#done];
    const verb = direction === 'undo' ? 'Undo' : 'Redo';
    const preview = await this.#workspace[direction]({ dryRun: true });
    showLines(`${verb} of ${from.at(-1)?.title ?? 'a turn'} will change`, linesOf(preview));
    for (const { message } of preview.warnings) screen.note(warning(message));
    const message = `${verb} the changes to ${countFiles(preview.changes.length)}?`;
    const agreed = await withDialog(undefined, ({ clack, io }) =>
      clack.confirm({ ...io, message, initialValue: false }),
    );
    if (agreed !== true) return screen.note('Nothing was changed.');
    const { changes } = await this.#workspace[direction]();
    to.push(...from.splice(-1));
    screen.note(`${direction === 'undo' ? 'Undone' : 'Redone'}: ${countFiles(changes.length)} changed.`);
  }
}

function countFiles(count: number): string {
  return `${count} ${count === 1 ? 'file' : 'files'}`;
}

function linesOf({ changes = [], patch = '' }: Changes): string[] {
  const names = changes
    .slice(0, MAX_SHOWN_LINES + 1)
    .map(({ changeKind, previousPath, path }) =>
      briefLine(`${changeKind} ${previousPath ? `${previousPath} → ` : ''}${path}`),
    );
  return [...names, ...patchLines(patch)];
}

function showLines(heading: string, lines: readonly string[]): void {
  screen.note(paint('bold', heading));
  screen.note(withGutter(lines.slice(0, MAX_SHOWN_LINES).join('\n')));
  if (lines.length > MAX_SHOWN_LINES) screen.note(`… cut short after ${MAX_SHOWN_LINES} lines`);
}

/** Each file's name and hunks, without git's other headers and its encoding of binary files. */
function patchLines(patch: string): string[] {
  const lines: string[] = [];
  let isInHunk = false;
  for (const [line] of patch.matchAll(/[^\n]+/g)) {
    if (lines.length > MAX_SHOWN_LINES) break;
    if (line.startsWith('diff --git ')) {
      isInHunk = false;
      lines.push('', paint('bold', briefLine(line.replace(/^diff --git .*? ("?)b\//, '$1'))));
    } else if (line.startsWith('@@ ')) isInHunk = true;
    if (isInHunk) lines.push(colourDiffLine(briefLine(line.replace(/\r$/, '').replaceAll('\t', '  '))));
    else if (/^(GIT binary|old mode|new mode)/.test(line)) lines.push(paint('dim', briefLine(line)));
  }
  return lines;
}

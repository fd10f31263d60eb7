import type { SessionWorkspace } from '../../session/index.js';
import { messageOf } from '../../support/errors.js';
import { shorten } from '../../support/text.js';
import { type Changes, countFiles, linesOf, showLines } from '../view/changes-view.js';
import { confirm } from '../view/dialog.js';
import { screen } from '../view/screen.js';
import { paint, safeLine, warning } from '../view/style.js';

interface ShownTurn {
  readonly title: string;
  readonly lines: readonly string[];
}

/** The chat's `/diff`, `/undo` and `/redo`. */
export class TurnChanges {
  readonly #workspace: SessionWorkspace;
  readonly #isShared: boolean;
  readonly #done: ShownTurn[] = [];
  #undone: ShownTurn[] = [];
  #missedLastTurn = false;

  /** In a shared session, other clients take and undo turns too, so this chat's own list would mislead. */
  constructor(workspace: SessionWorkspace, { isShared = false } = {}) {
    this.#isShared = isShared;
    this.#workspace = workspace;
  }

  get hasHistory(): boolean {
    return this.#done.length + this.#undone.length > 0;
  }

  noteTurn(prompt: string, result: Changes): void {
    const count = result.changes?.length;
    this.#missedLastTurn = count === undefined;
    if (!count) return;
    if (!this.#isShared) this.#done.push({ title: `"${safeLine(shorten(prompt, 34))}"`, lines: linesOf(result) });
    this.#undone = [];
    screen.note(paint('dim', `${countFiles(count)} changed on disk; see /diff or /undo`));
  }

  async show(): Promise<void> {
    if (this.#isShared) return this.#showAll();
    const latest = this.#done.at(-1);
    // With no turn to show, the session knows whether that is because nothing can be tracked here.
    const obstacle = latest ? undefined : await this.#workspace.diff().then(() => undefined, messageOf);
    if (obstacle) return screen.note(`/diff is off. ${safeLine(obstacle)}`);
    if (this.#missedLastTurn) screen.note(warning('The changes of the last turn are unknown: it was not recorded.'));
    if (!latest) return screen.note('There are no changes to show.');
    showLines(`Changed on disk during ${latest.title}`, latest.lines);
  }

  async #showAll(): Promise<void> {
    const all = await this.#workspace.diff();
    if (all.changes.length === 0) screen.note('There are no changes to show.');
    else showLines('Changed on disk in this session', linesOf(all));
  }

  /** Shows what an undo or a redo would change, and does it if the person agrees. */
  async move(direction: 'undo' | 'redo'): Promise<void> {
    const [from, to] = direction === 'undo' ? [this.#done, this.#undone] : [this.#undone, this.#done];
    const verb = direction === 'undo' ? 'Undo' : 'Redo';
    const preview = await this.#workspace[direction]({ dryRun: true });
    showLines(`${verb} of ${from.at(-1)?.title ?? 'a turn'} will change`, linesOf(preview));
    for (const { message } of preview.warnings) screen.note(warning(message));
    const message = `${verb} the changes to ${countFiles(preview.changes.length)}?`;
    if (!(await confirm(message))) return screen.note('Nothing was changed.');
    const { changes } = await this.#workspace[direction]();
    to.push(...from.splice(-1));
    screen.note(`${direction === 'undo' ? 'Undone' : 'Redone'}: ${countFiles(changes.length)} changed.`);
  }
}

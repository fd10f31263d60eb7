import type { TurnStep } from '../conversation/turn-contracts.js';
import type { ChangedFile } from '../protocol/items.js';
import { quote } from '../support/text.js';
import type { Direction } from '../workspace/history.js';
import { isSlashCommand } from './context/first-prompt.js';

const MAX_NAMED_FILES = 50;

/** Tells the agent, ahead of its next prompt, which of its changes were taken back or brought back. */
export class UndoNotice {
  #untold: { readonly direction: Direction; readonly line: string }[] = [];
  /** How many of those came before the latest prompt. */
  #countAtPrompt = 0;

  add(direction: Direction, changes: readonly ChangedFile[]): void {
    const last = this.#untold.slice(this.#countAtPrompt).at(-1);
    // An undo and a redo in a row are of the same turn, and leave the files as the agent knows them.
    if (last && last.direction !== direction) this.#untold.pop();
    else this.#untold.push({ direction, line: describeMove(direction, changes) });
  }

  step(): TurnStep {
    let isTelling = false;
    return {
      amend: (parts) => {
        isTelling = this.#untold.length > 0 && !isSlashCommand(parts);
        return isTelling ? [{ type: 'text', text: asNotice(this.#untold.map(({ line }) => line)) }, ...parts] : parts;
      },
      // Gemini leaves a canceled turn out of its history, so only a completed turn has told the agent.
      conclude: (completion) => {
        if (isTelling && completion?.outcome === 'completed') this.#untold = [];
        this.#countAtPrompt = this.#untold.length;
      },
    };
  }
}

export function describeMove(direction: Direction, changes: readonly ChangedFile[]): string {
  return direction === 'undo'
    ? `The user undid the file changes of one of your earlier turns, in: ${nameFiles(changes)}.`
    : `The user restored the file changes of a turn that had been undone, in: ${nameFiles(changes)}.`;
}

export function asNotice(lines: readonly string[]): string {
  return `<workspace-notice>\n${lines.join('\n')}\nRead these files again before you rely on them.\n</workspace-notice>\n\n`;
}

function nameFiles(changes: readonly ChangedFile[]): string {
  const paths = changes.flatMap(({ path, previousPath }) => (previousPath ? [previousPath, path] : path));
  // A file's name must not be able to close the notice.
  const names = paths.slice(0, MAX_NAMED_FILES).map((path) => quote(path).replaceAll('<', '\\u003c'));
  if (paths.length > MAX_NAMED_FILES) names.push(`and ${paths.length - MAX_NAMED_FILES} more`);
  return names.join(', ') || 'files that were like that already';
}

import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { SessionBinding } from '../../session/index.js';
import { ignore } from '../../support/cleanup.js';
import { withSignal } from '../../support/deadline.js';
import { messageOf } from '../../support/errors.js';
import { segmentsBelow } from '../../support/paths.js';
import { shorten } from '../../support/text.js';
import { type Changes, ChangeTracker } from '../../workspace/changes/change-tracker.js';
import type { SessionFlags } from '../session-flags.js';
import { colourDiffLine } from '../view/diff.js';
import { screen } from '../view/screen.js';
import { briefLine, paint, safeLine, warning, withGutter } from '../view/style.js';

const MAX_WAIT_MS = 2000;
const MAX_RECORDING_MS = 60_000;
const MAX_SHOWN_LINES = 2000;

/** What `/diff` shows. The workspace is recorded in the background, and a turn waits for that only briefly. */
export class TurnChanges {
  readonly #tracker: ChangeTracker;
  readonly #closed = new AbortController();
  #work: Promise<unknown> = Promise.resolve();
  #obstacle: string | undefined;
  #warning: string | undefined;
  #latest: (Changes & { readonly prompt: string }) | undefined;
  #missedLastTurn = false;

  constructor(binding: SessionBinding, { addDir = [], allowWrite = [], sandboxHome }: SessionFlags) {
    const writableRoots = [
      ...['.', ...addDir].map((path) => resolve(binding.cwd, path)),
      ...allowWrite.concat(sandboxHome ?? []).map((path) => resolve(path)),
    ];
    this.#tracker = new ChangeTracker(binding.cwd, writableRoots, (_code, message) => {
      this.#warning = message;
    });
    this.#obstacle = obstacleIn(binding);
    void this.#record();
  }

  /** Call it before a turn, and call its result after the turn. */
  async watch(prompt: string): Promise<() => Promise<void>> {
    const compare = await briefly(this.#record());
    return async () => {
      this.#missedLastTurn = true;
      if (!compare) return;
      const count = await briefly(
        this.#inOrder(async () => {
          const found = await compare();
          this.#missedLastTurn = !found.changes;
          if (found.changes?.length) this.#latest = { ...found, prompt };
          return found.changes?.length;
        }),
      );
      if (count) screen.note(paint('dim', `${count} ${count === 1 ? 'file' : 'files'} changed on disk; see /diff`));
    };
  }

  async show(): Promise<void> {
    await briefly(this.#work);
    if (this.#obstacle) return screen.note(`/diff is off. ${safeLine(this.#obstacle)}`);
    if (this.#missedLastTurn)
      screen.note(warning('The changes of the last turn are unknown: the folder was not recorded in time.'));
    if (this.#warning) screen.note(warning(this.#warning));
    if (!this.#latest) return screen.note('No changes have been seen in this chat.');
    const { prompt, changes = [], patch = '' } = this.#latest;
    const lines = [
      ...changes.map(({ changeKind, previousPath, path }) =>
        briefLine(`${changeKind} ${previousPath ? `${previousPath} → ` : ''}${path}`),
      ),
      ...patchLines(patch),
    ];
    screen.note(paint('bold', `Changed on disk during "${safeLine(shorten(prompt, 34))}"`));
    screen.note(withGutter(lines.slice(0, MAX_SHOWN_LINES).join('\n')));
    if (lines.length > MAX_SHOWN_LINES) screen.note(`… cut short after ${MAX_SHOWN_LINES} lines`);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#obstacle = 'The chat has ended.';
    this.#closed.abort();
    await this.#work;
    await this.#tracker.close();
  }

  #record(): Promise<(() => Promise<Changes>) | undefined> {
    return this.#inOrder(async () => {
      if (this.#obstacle) return undefined;
      const timeout = AbortSignal.timeout(MAX_RECORDING_MS);
      try {
        return await withSignal({ signals: [this.#closed.signal, timeout] }, (signal) => this.#tracker.begin(signal));
      } catch (error) {
        this.#obstacle = timeout.aborted ? 'This folder is too large to record in a minute.' : messageOf(error);
        return undefined;
      }
    });
  }

  #inOrder<Result>(step: () => Promise<Result>): Promise<Result> {
    const done = this.#work.then(step);
    this.#work = done.catch(ignore);
    return done;
  }
}

function briefly<Result>(work: Promise<Result>): Promise<Result | undefined> {
  return Promise.race([work, delay(MAX_WAIT_MS, undefined, { ref: false })]);
}

function obstacleIn({ cwd, location }: SessionBinding): string | undefined {
  if (location !== undefined) return "The agent's files are on another machine.";
  const home = existsSync(homedir()) ? realpathSync(homedir()) : homedir();
  const holdsHome = cwd === home || segmentsBelow(cwd, home);
  return holdsHome ? "It would copy your whole home folder. Start the chat in a project's folder." : undefined;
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

import type { Warn } from '../support/codes.js';
import { onAbort, startTimer } from '../support/deadline.js';
import { messageOf } from '../support/errors.js';
import type { History, WorkspaceDiff } from './history.js';
import { abandon, type EndRecording, type TurnRecorder } from './turn-recorder.js';

/** A turn that was stopped is the likeliest to be undone, so its comparison still gets some time. */
const GRACE_MS = 10_000;

export interface TrackedTurnSetup {
  readonly recorder: TurnRecorder;
  readonly history: History;
  readonly warn: Warn;
  /** True lets the turn run untracked if the folder cannot be recorded quickly. */
  readonly isOptional: boolean;
  readonly timeoutMs: number;
}

/** The step that finds one turn's real changes, and adds them to the history. */
export class TrackedTurn {
  /** If the comparison waited for a reader, what the host writes meanwhile would count as the agent's. */
  readonly isUrgent = true;
  readonly #setup: TrackedTurnSetup;
  #deadlineMs = Number.POSITIVE_INFINITY;
  #end: EndRecording | undefined;
  #wasSent = false;
  #found: Partial<WorkspaceDiff> | undefined;

  constructor(setup: TrackedTurnSetup) {
    this.#setup = setup;
  }

  async prepare(signal: AbortSignal): Promise<void> {
    const { recorder, isOptional, timeoutMs } = this.#setup;
    this.#deadlineMs = Date.now() + timeoutMs;
    this.#end = await (isOptional ? recorder.beginIfQuick(signal) : recorder.begin(signal));
  }

  onDispatch(): void {
    this.#wasSent = true;
  }

  async conclude(_completion: unknown, canceled: AbortSignal): Promise<void> {
    if (!this.#wasSent) return abandon(this.#end);
    this.#found = {};
    if (!this.#end) return this.#setup.history.noteUntrackedTurn();
    const stop = new AbortController();
    const abort = (): void => stop.abort(new Error('The turn was stopped, and the comparison took too long.'));
    const disarm = [startTimer(Math.max(0, this.#deadlineMs - Date.now()) + GRACE_MS, abort)];
    disarm.push(onAbort(canceled, () => disarm.push(startTimer(GRACE_MS, abort))));
    try {
      await this.#compare(this.#end, stop.signal);
    } catch (error) {
      this.#setup.warn('changes_incomplete', `The changes of this turn are not fully known: ${messageOf(error)}`);
    } finally {
      for (const one of disarm) one();
    }
  }

  report(completion?: object): Partial<WorkspaceDiff> | undefined {
    return this.#found ?? (completion && { changes: [], patch: '' });
  }

  async #compare(end: EndRecording, signal: AbortSignal): Promise<void> {
    const { recorder, history, warn } = this.#setup;
    const turn = await end(signal).catch((error: unknown) => {
      history.noteUntrackedTurn();
      throw error;
    });
    history.add(turn);
    await recorder.use(async (store) => {
      const { changes, patch } =
        turn.deltas.length === 0 ? { changes: [], patch: '' } : await store.describe(turn.deltas, signal);
      this.#found = patch === undefined ? { changes } : { changes, patch };
      if (patch === undefined)
        warn(
          'patch_omitted',
          'The patch is left out: it, or a file in it, is too large or cannot be text. The list of changes is whole.',
        );
      await history.makeRoom(store);
    });
  }
}

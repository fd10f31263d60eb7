import * as z from 'zod';
import type { Conversation } from '../conversation/conversation.js';
import type { TurnStep } from '../conversation/turn-contracts.js';
import { ignore } from '../support/cleanup.js';
import type { Warn } from '../support/codes.js';
import { CodedError, codeOf, invalidOptions } from '../support/errors.js';
import { oneAtATime } from '../support/one-at-a-time.js';
import { parseOptions } from '../support/options.js';
import type { CopyHandle } from '../workspace/copy/copy-handle.js';
import type { CopyActions } from '../workspace/copy/options.js';
import { type Direction, History, type UndoResult, type WorkspaceDiff } from '../workspace/history.js';
import { TrackedTurn } from '../workspace/tracked-turn.js';
import { abandon, TurnRecorder } from '../workspace/turn-recorder.js';
import type { Workspace } from '../workspace/workspace.js';
import type { TrackingOptions } from './options.js';
import { assertCarries, type Placement } from './placements/placement.js';
import type { Plan } from './plan/types.js';
import { UndoNotice } from './undo-notice.js';

/** What the turns with `trackChanges` did to the session's folder. Its other methods need `isolate`. */
export interface SessionWorkspace extends CopyActions {
  /** With `isolate`, the ID of the private copy. */
  readonly id: string | undefined;
  /** The folder that the agent's work goes to: the private copy, or else `cwd`. */
  readonly path: string;
  /** The changes of all the tracked turns that have ended and are not undone. With `isolate`, all that is not yet applied. */
  diff(): Promise<WorkspaceDiff>;
  /** Takes back the latest turn that changed anything, and keeps later edits. If it rejects, nothing has changed. */
  undo(options?: UndoOptions): Promise<UndoResult>;
  /** Brings back the turn that was undone last. */
  redo(options?: UndoOptions): Promise<UndoResult>;
}

export interface UndoOptions {
  /** True gives the same result or error, but writes nothing. */
  readonly dryRun?: boolean;
}

const undoOptionsSchema = z.strictObject({ dryRun: z.boolean().default(false) });
const ONLY_IN_COPY = {
  code: 'only_copy_changed',
  message: 'This changes only the private copy. Your folder keeps what was applied, until you apply again.',
} as const;

/** Ties the record of changes to a session: which turns are tracked, and when they may be undone. */
export class ChangeTracking {
  readonly #placement: Placement;
  readonly #folder: string;
  readonly #handle: CopyHandle | undefined;
  readonly #isRemote: boolean;
  readonly #everyTurn: TrackingOptions | undefined;
  readonly #warn: Warn;
  readonly #recorder: TurnRecorder;
  readonly #history: History;
  readonly #notice = new UndoNotice();
  /** A turn, an undo and the closing must not overlap. */
  readonly #inOrder = oneAtATime();
  #turnConcluded: Promise<void> | undefined;
  #isClosed = false;
  #hasApplied = false;

  constructor(
    { cwd, writableRoots, isRemote }: Workspace,
    { agent, trackChanges }: Plan,
    warn: Warn,
    handle?: CopyHandle,
  ) {
    this.#folder = handle?.copy.path ?? cwd;
    this.#handle = handle;
    this.#placement = agent.placement;
    this.#isRemote = isRemote;
    this.#everyTurn = trackChanges === true ? {} : trackChanges ? { ...trackChanges } : undefined;
    this.#warn = warn;
    this.#recorder = new TurnRecorder({ folder: this.#folder, writableRoots, warn });
    this.#history = new History(this.#folder, this.#recorder, this.#everyTurn?.maxBytes);
    if (this.#everyTurn && !this.#everyTurn.optional) this.#assertLocal('trackChanges');
  }

  /** Optional tracking waits only briefly for a record, so the slow first one is begun before any prompt. */
  warmUp(): void {
    if (this.#everyTurn?.optional && !this.#isRemote) this.#recorder.beginIfQuick().then(abandon, ignore);
  }

  /** `wanted` is the prompt's own option, which overrules the session's. */
  stepsFor(wanted: boolean | undefined, timeoutMs: number): TurnStep[] {
    if (wanted) this.#assertLocal('trackChanges');
    const history = this.#history;
    const steps = [{ prepare: () => this.#inOrder(ignore) }, this.#notice.step()];
    // A prompt that comes after the closing is about to be refused, with the usual error.
    if (!(wanted ?? this.#everyTurn) || this.#isRemote || this.#isClosed)
      return [...steps, { onDispatch: () => history.noteUntrackedTurn() }];
    const isOptional = !wanted && this.#everyTurn?.optional === true;
    const tracked = new TrackedTurn({ recorder: this.#recorder, history, warn: this.#warn, isOptional, timeoutMs });
    return [...steps, tracked, this.#holdOffClosing()];
  }

  /** A copy that has been closed may be another process's, or gone. */
  async noteCheck(exitCode: number): Promise<void> {
    if (!this.#isClosed) await this.#inOrder(() => this.#handle?.copy.noteCheck(exitCode));
  }

  workspaceFor(conversation: Pick<Conversation, 'assertIdle'>, closeSession: () => Promise<void>): SessionWorkspace {
    const move = async (direction: Direction, options: UndoOptions = {}): Promise<UndoResult> => {
      const { dryRun } = parseOptions(undoOptionsSchema, options, `${direction} options`);
      this.#assertUsable(direction);
      conversation.assertIdle();
      return this.#inOrder(async () => {
        const result = await this.#history.move(direction, dryRun);
        if (!dryRun) this.#notice.add(direction, result.changes);
        return this.#hasApplied ? { ...result, warnings: [...result.warnings, ONLY_IN_COPY] } : result;
      });
    };
    const deliver = async <Result>(method: string, job: (handle: CopyHandle) => Promise<Result>): Promise<Result> => {
      const handle = this.#handleFor(method);
      try {
        if (!this.#isClosed) conversation.assertIdle();
      } catch (error) {
        if (codeOf(error) !== 'session_closed') throw error;
        await closeSession();
      }
      return this.#inOrder(() => job(handle));
    };
    return {
      id: this.#handle?.copy.id,
      path: this.#folder,
      apply: (options) =>
        deliver('apply', async (handle) => {
          const result = await handle.apply(options);
          this.#hasApplied = true;
          return result;
        }),
      commit: (options) => deliver('commit', (handle) => handle.commit(options)),
      discard: async () => {
        const handle = this.#handleFor('discard');
        await closeSession();
        await handle.discard();
      },
      diff: async () => {
        if (this.#handle) return this.#handle.diff();
        this.#assertUsable('diff');
        return this.#inOrder(() => this.#history.diff());
      },
      undo: (options) => move('undo', options),
      redo: (options) => move('redo', options),
    };
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#turnConcluded;
    await this.#inOrder(() => this.#recorder.close().finally(() => this.#handle?.close()));
  }

  /** A turn that the closing cuts short still gets its changes. */
  #holdOffClosing(): TurnStep {
    let conclude = ignore;
    return {
      onDispatch: () => {
        this.#turnConcluded = new Promise((resolve) => {
          conclude = resolve;
        });
      },
      conclude: () => conclude(),
    };
  }

  #handleFor(method: string): CopyHandle {
    if (this.#handle) return this.#handle;
    throw invalidOptions(`${method}() needs a private copy. Open the session with isolate.`);
  }

  #assertUsable(method: string): void {
    this.#assertLocal(method);
    if (this.#isClosed)
      throw new CodedError('session_closed', 'The session is closed, and its record of changes is gone.');
  }

  #assertLocal(feature: string): void {
    assertCarries(this.#placement, 'local paths', feature);
  }
}

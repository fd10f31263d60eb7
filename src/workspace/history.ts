import type { AgentEventPayload } from '../protocol/events.js';
import type { ChangedFile } from '../protocol/items.js';
import { CodedError } from '../support/errors.js';
import { formatBytes } from '../support/text.js';
import { type Delta, nameFiles } from './changes/deltas.js';
import type { SnapshotStore } from './changes/snapshot-store.js';
import { toLayers } from './layers.js';
import { compose, reverse } from './merge/compose.js';
import type { RecordedTurn, TurnRecorder } from './turn-recorder.js';

const DEFAULT_MAX_BYTES = 2 ** 30;
/** Sorting out what a store keeps takes a pass over every file, which a small store is spared. */
const SMALL_STORE_BYTES = 128 * 2 ** 20;

/** Files that differ, and the same as a patch for `git apply`. The patch is absent if it would be too large. */
export interface WorkspaceDiff {
  readonly changes: readonly ChangedFile[];
  readonly patch?: string;
  /** Only from `diff()` of a private copy, if the latest `verify` that ran there failed. */
  readonly failedCheck?: { readonly exitCode: number };
}

/** What an undo or a redo changed. */
export interface UndoResult extends WorkspaceDiff {
  /** What it could not take back, or bring back. */
  readonly warnings: readonly AgentEventPayload<'runtime.warning'>[];
}

export type Direction = 'undo' | 'redo';

interface KeptTurn extends RecordedTurn {
  movedHead: boolean;
  isBeforeUntrackedTurn?: boolean;
}

/** The tracked turns of a session that changed something, and the way back and forth through them. */
export class History {
  readonly #folder: string;
  readonly #recorder: TurnRecorder;
  readonly #maxBytes: number;
  readonly #done: KeptTurn[] = [];
  #undone: KeptTurn[] = [];
  /** The sum of the turns that were dropped for room. It cannot be undone, but it is still part of the diff. */
  #dropped: Delta[][] | undefined;

  constructor(folder: string, recorder: TurnRecorder, maxBytes = DEFAULT_MAX_BYTES) {
    this.#folder = folder;
    this.#recorder = recorder;
    this.#maxBytes = maxBytes;
  }

  add(turn: RecordedTurn): void {
    if (turn.deltas.length === 0) {
      // A turn that only commits has nothing to undo, but its commit outlasts the undo of the turn before.
      const latest = this.#done.at(-1);
      if (latest) latest.movedHead ||= turn.movedHead;
      return;
    }
    this.#done.push({ ...turn });
    this.#undone = [];
  }

  noteUntrackedTurn(): void {
    const latest = this.#done.at(-1);
    if (latest) latest.isBeforeUntrackedTurn = true;
  }

  /** Drops the oldest turns while what is kept for them is over the cap. The latest always stays. */
  async makeRoom(store: SnapshotStore): Promise<void> {
    while (store.keptBytes > Math.min(this.#maxBytes, SMALL_STORE_BYTES)) {
      const kept = [...this.#done, ...this.#undone].map(({ deltas }) => deltas);
      const deltas = [...(this.#dropped ?? []), ...kept].flat();
      const bytes = await store.keepOnly(deltas.flatMap(({ before, after }) => [before ?? [], after ?? []].flat()));
      if (bytes <= this.#maxBytes || this.#done.length <= 1) return;
      this.#dropped = this.#layersWith(this.#done.splice(0, 1));
    }
  }

  async diff(): Promise<WorkspaceDiff> {
    const layers = this.#layersWith(this.#done);
    if (layers.length === 0) {
      if (this.#recorder.obstacle) throw this.#recorder.obstacle;
      return { changes: [], patch: '' };
    }
    return this.#recorder.use(async (store) => {
      if (layers.length === 1) return store.describe(layers.flat());
      const { changes } = await store.describe(compose(layers));
      let patch = '';
      for (const layer of layers) {
        const part = await store.describe(layer);
        if (part.patch === undefined) return { changes };
        patch += part.patch;
      }
      return { changes, patch };
    });
  }

  /** The caller runs one move at a time, and none during a turn. */
  async move(direction: Direction, dryRun: boolean): Promise<UndoResult> {
    const [from, to] = direction === 'undo' ? [this.#done, this.#undone] : [this.#undone, this.#done];
    const turn = from.at(-1);
    if (!turn) throw this.#whyNothingTo(direction);
    // Nothing tells where such a file came from, and deleting it would destroy its only copy.
    const movable = turn.deltas.filter(({ wasMovedIn }) => !wasMovedIn);
    const deltas = direction === 'undo' ? reverse(movable) : movable;
    return this.#recorder.use(async (store) => {
      const { mergeInto, previewMerge } = await import('./merge/merge.js');
      // The answer is made first, so that nothing can fail once the files are written.
      const paths = new Set((await previewMerge(this.#folder, deltas, store)).map(({ path }) => path));
      const described = await store.describe(deltas.filter(({ path }) => paths.has(path)));
      if (!dryRun) {
        await mergeInto(this.#folder, deltas, store);
        to.push(...from.splice(-1));
      }
      return { ...described, warnings: warningsFor(turn, direction) };
    });
  }

  #layersWith(turns: readonly KeptTurn[]): Delta[][] {
    return toLayers([...(this.#dropped ?? []), ...turns.map(({ deltas }) => deltas)]);
  }

  #whyNothingTo(direction: Direction): CodedError {
    if (direction === 'redo')
      return new CodedError(
        'nothing_to_redo',
        'There is nothing to redo. A turn that changes files ends the chance to.',
      );
    if (this.#dropped) {
      const cap = formatBytes(this.#maxBytes);
      return new CodedError(
        'undo_dropped',
        `The earlier turns are gone: the record of changes passed its cap of ${cap}.`,
      );
    }
    return (
      this.#recorder.obstacle ??
      new CodedError(
        'nothing_to_undo',
        'There is nothing to undo. Only a turn with trackChanges that changed files can be.',
      )
    );
  }
}

function warningsFor(turn: KeptTurn, direction: Direction): UndoResult['warnings'] {
  const warnings: UndoResult['warnings'][number][] = [];
  if (turn.movedHead) {
    const message = `That turn, or a later one, moved git's HEAD. The ${direction} changes only files, and leaves commits, branches and the index as they are.`;
    warnings.push({ code: 'head_moved', message });
  }
  const movedIn = turn.deltas.filter(({ wasMovedIn }) => wasMovedIn);
  if (movedIn.length > 0 && direction === 'undo') {
    const message = `These stay, since they are older than the turn, and came from a place that was ignored or not recorded: ${nameFiles(movedIn)}. Move them back by hand.`;
    warnings.push({ code: 'changes_incomplete', message });
  }
  if (turn.isBeforeUntrackedTurn && direction === 'undo')
    warnings.push({
      code: 'changes_incomplete',
      message: 'A later turn was not tracked, so whatever it changed stays.',
    });
  return warnings;
}

import type { DelegationTask } from './contracts.js';
import type { Ledger } from './ledger.js';
import { type RunRecord, viewOf } from './task-record.js';

/** The results that wait for a parent's next turn. Each enters once, and stays until it is acknowledged. */
export interface DelegationInbox {
  list(): DelegationTask[];
  /** Resolves with the first entry, as soon as there is one. */
  next(options?: { readonly signal?: AbortSignal }): Promise<DelegationTask>;
  /** Removes an entry. Returns false if it was gone already, as when the parent has collected it itself. */
  acknowledge(entry: Pick<DelegationTask, 'taskId' | 'runId'>): boolean;
}

export function createInbox(ledger: Ledger, parentId: string): DelegationInbox {
  const list = (): DelegationTask[] =>
    ledger
      .childrenOf(parentId)
      .flatMap((task) => [...task.earlierRuns, task.run].filter(isEntry).map((run) => viewOf(task, run, false)));

  return {
    list,
    async next({ signal } = {}) {
      for (;;) {
        const [first] = list();
        if (first) return first;
        await ledger.nextChange(`results ${parentId}`, signal);
      }
    },
    acknowledge({ taskId, runId }) {
      const task = ledger.require(taskId, parentId);
      const matches = (run: RunRecord): boolean => run.runId === runId && isEntry(run);
      if (![...task.earlierRuns, task.run].some(matches)) return false;
      const clear = (run: RunRecord): RunRecord => (matches(run) ? { ...run, inbox: false } : run);
      ledger.save({ ...task, run: clear(task.run), earlierRuns: task.earlierRuns.map(clear) });
      return true;
    },
  };
}

function isEntry({ inbox, result }: RunRecord): boolean {
  return inbox && result !== undefined;
}

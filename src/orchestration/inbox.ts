import type { DelegationTask } from './contracts.js';
import { inboxEntriesOf, type RunRecord, viewOf } from './task-record.js';
import type { TaskTable } from './task-table.js';

/** The results that wait for a parent's next turn. Each enters once, and stays until it is acknowledged. */
export interface DelegationInbox {
  list(): DelegationTask[];
  /** Resolves with the first entry, as soon as there is one. */
  next(options?: { readonly signal?: AbortSignal }): Promise<DelegationTask>;
  /** Removes an entry. Returns false if it was gone already, as when the parent has collected it itself. */
  acknowledge(entry: Pick<DelegationTask, 'taskId' | 'runId'>): boolean;
}

export function createInbox(taskTable: TaskTable, parentId: string): DelegationInbox {
  function* entries(): Generator<DelegationTask> {
    for (const task of taskTable.withInboxEntries(parentId)) {
      for (const run of inboxEntriesOf(task)) yield viewOf(task, run);
    }
  }

  return {
    list: () => [...entries()],
    async next({ signal } = {}) {
      for (;;) {
        const [first] = entries();
        if (first) return first;
        await taskTable.nextChange(`results ${parentId}`, signal);
      }
    },
    acknowledge({ taskId, runId }) {
      const task = taskTable.require(taskId, parentId);
      if (!inboxEntriesOf(task).some((run) => run.runId === runId)) return false;
      const clear = (run: RunRecord): RunRecord => (run.runId === runId ? { ...run, inbox: false } : run);
      taskTable.save({ ...task, run: clear(task.run), earlierRuns: task.earlierRuns.map(clear) });
      return true;
    },
  };
}

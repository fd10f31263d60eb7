import { assertOwned, type DelegationStore, storeBusy } from './store.js';

/** Keeps tasks for as long as the process lives. */
export function createInMemoryDelegationStore(): DelegationStore {
  const records = new Map<string, string>();
  let owned = false;
  return {
    acquire() {
      if (owned) throw storeBusy();
      owned = true;
      return [...records.values()];
    },
    save(taskId, record) {
      assertOwned(owned);
      records.set(taskId, record);
    },
    delete(taskId) {
      assertOwned(owned);
      records.delete(taskId);
    },
    release() {
      owned = false;
    },
  };
}

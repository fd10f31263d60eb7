export type {
  DelegatedRun,
  DelegatedRunContext,
  DelegatedRunEnding,
  DelegatedRunPlace,
  DelegationExecutor,
  DelegationResult,
  DelegationTarget,
  DelegationTask,
} from './contracts.js';
export {
  createDelegationCoordinator,
  type DelegationCoordinator,
  type DelegationParent,
} from './coordinator.js';
export { DelegationError } from './errors.js';
export type { RunPromptOptions } from './executors/prompting-session.js';
export { createRegistryExecutor } from './executors/registry-executor.js';
export {
  createSessionExecutor,
  type DelegatedSession,
  type DelegatedSessionOpening,
} from './executors/session-executor.js';
export type { DelegationInbox } from './inbox.js';
export type { DelegatedEvent, DelegatedRequest, DelegationCoordinatorOptions } from './options.js';
export type { DelegationReceipt } from './parent.js';
export { createInMemoryDelegationStore } from './stores/memory.js';
export { createSqliteDelegationStore, type SqliteDatabase } from './stores/sqlite.js';
export type { DelegationStore } from './stores/store.js';

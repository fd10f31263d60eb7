export type { AcpDistribution, AcpRegistryEntry } from './catalog/entry.js';
export { type AcpInstallPlan, type AcpInstallPlanOptions, createAcpInstallPlan } from './catalog/plan.js';
export { type AcpRegistrySearch, searchAcpRegistry } from './catalog/search.js';
export { type AcpRegistryProblem, type AcpRegistrySnapshot, parseAcpRegistrySnapshot } from './catalog/snapshot.js';
export { currentAcpTarget } from './catalog/target.js';
export { AcpRegistryError, type AcpRegistryErrorCode } from './errors.js';

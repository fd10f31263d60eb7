export type { AcpDistribution, AcpRegistryEntry } from './catalog/entry.js';
export { type AcpInstallPlan, createAcpInstallPlan } from './catalog/plan.js';
export { searchAcpRegistry } from './catalog/search.js';
export { type AcpRegistryProblem, type AcpRegistrySnapshot, parseAcpRegistrySnapshot } from './catalog/snapshot.js';
export { currentAcpTarget } from './catalog/target.js';
export { AcpRegistryError } from './errors.js';

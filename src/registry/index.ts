export type { AcpDistribution } from '../installations/distribution.js';
export { AcpRegistryError } from '../installations/errors.js';
export type { AcpInstallPlan } from '../installations/plan.js';
export type { AcpRegistryEntry } from './catalog/entry.js';
export { createAcpInstallPlan } from './catalog/plan.js';
export { searchAcpRegistry } from './catalog/search.js';
export { type AcpRegistryProblem, type AcpRegistrySnapshot, parseAcpRegistrySnapshot } from './catalog/snapshot.js';
export { currentAcpTarget } from './catalog/target.js';

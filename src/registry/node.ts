export type { AcpFileChange } from '../installations/files.js';
export type { AcpLaunchRecipe } from '../installations/installations.js';
export type { AcpInstallation, AcpInstallationName } from '../installations/layout.js';
export type { AcpInstallationReceipt } from '../installations/receipt.js';
export type { AcpHeldReference, AcpInstallationReference } from '../installations/references.js';
export {
  type FetchedAcpRegistrySnapshot,
  fetchAcpRegistrySnapshot,
} from './download/catalog.js';
export type { AcpInstallProgress } from './install/options.js';
export { type AcpInstallationStore, openAcpInstallationStore } from './store.js';

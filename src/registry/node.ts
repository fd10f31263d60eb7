export {
  type FetchedAcpRegistrySnapshot,
  fetchAcpRegistrySnapshot,
} from './download/catalog.js';
export type { AcpInstallProgress } from './install/options.js';
export type { AcpFileChange } from './store/files.js';
export type { AcpInstallation, AcpInstallationName } from './store/layout.js';
export type { AcpInstallationReceipt } from './store/receipt.js';
export type { AcpHeldReference, AcpInstallationReference } from './store/references.js';
export {
  type AcpInstallationStore,
  type AcpLaunchRecipe,
  openAcpInstallationStore,
} from './store/store.js';

import type { AgentProviderDriver } from '../runtime/contracts.js';
import { launchingDriver, type NodeAcpProviderDriverOptions } from './launching-driver.js';

export type { AcpLaunch, NodeAcpProviderDriverOptions } from './launching-driver.js';

/** Makes a driver that starts the agent as a process of its own for each session. For Linux and macOS. */
export function createNodeAcpProviderDriver(options: NodeAcpProviderDriverOptions): AgentProviderDriver {
  return launchingDriver(options);
}

import type { AcpConnectionFactory } from '../../provider/connection/lease.js';
import { createAcpProviderDriver } from '../../provider/driver.js';
import type { Placement } from './placement.js';

/** The caller opens the connection. The agent is taken to share this machine's folders and its loopback address. */
export function ownConnectionPlacement(createConnection: AcpConnectionFactory, cwd: string): Placement {
  return {
    where: 'on your own connection',
    carries: ['loopback ports', 'local paths'],
    cwd,
    executable: '',
    planLaunch: () => ({ args: [], env: {}, fileFolder: '', files: new Map() }),
    createDriver: (_launch, options) => createAcpProviderDriver({ ...options, createConnection }),
  };
}

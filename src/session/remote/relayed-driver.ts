import type { OwnedLease } from '../../provider/connection/lease.js';
import { driverFor } from '../../provider/driver.js';
import { resolveSettings } from '../../provider/options.js';
import type { AgentProviderDriver } from '../../runtime/contracts.js';
import type { DriverOptions } from '../placements/placement.js';
import { PortRelay } from './port-relay.js';

/** `agentPort` is the port by which the agent reaches the one that was to be forwarded. */
type Start = (ports: readonly number[], signal: AbortSignal) => Promise<OwnedLease & { readonly agentPort?: number }>;

/** A driver for an agent that a local program starts elsewhere, with a port for the host's tools if it has any. */
export function relayedDriver(options: DriverOptions, agentName: string, start: Start): AgentProviderDriver {
  const { sessionMcpBinding } = options;
  let latest: PortRelay | undefined;
  const settings = resolveSettings({
    ...options,
    sessionMcpBinding: sessionMcpBinding && {
      transport: sessionMcpBinding.transport,
      // The connection, and so its relay, comes before its session.
      create: (context) => (latest as PortRelay).serve(sessionMcpBinding, context),
    },
    async createConnection({ signal }) {
      const relay = sessionMcpBinding && new PortRelay();
      try {
        const lease = await start(relay ? [await relay.open()] : [], signal);
        if (relay && lease.agentPort) relay.agentPort = lease.agentPort;
        latest = relay;
        return { ...lease, release: () => Promise.resolve(lease.release()).finally(() => relay?.close()) };
      } catch (error) {
        relay?.close();
        throw error;
      }
    },
  });
  // Ending a process has deadlines of its own.
  return driverFor({ ...settings, agentName, releaseTimeout: undefined });
}

import type { AcpReadinessData } from '../../provider/instance.js';
import type { AgentProviderInstance } from '../../runtime/contracts.js';

/** What the agent said of itself as it started. The runtime's contract leaves the type of that to each provider. */
export async function readHandshake(instance: AgentProviderInstance): Promise<AcpReadinessData & { version?: string }> {
  const { version, diagnostics } = await instance.checkReadiness();
  return { ...(diagnostics.data as AcpReadinessData), version };
}

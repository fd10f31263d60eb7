import type { AgentCapabilities } from '../protocol/capabilities.js';
import type { AcpAuthenticationMethod } from '../provider/connection/envelope.js';
import type { AcpReadinessData } from '../provider/instance.js';
import type { AgentProviderInstance } from '../runtime/contracts.js';
import type { Launch } from './launch.js';

/** What is known of a started agent. Most of it is the agent's own word. */
export interface AgentInfo {
  /** The known agent's name, or else the name of its program. */
  readonly name: string;
  readonly executable: string;
  readonly reportedName: string | undefined;
  readonly version: string | undefined;
  readonly capabilities: AgentCapabilities;
  readonly mcpTransports: readonly ('stdio' | 'http' | 'sse')[];
  /** Agents list these whether or not they are signed in. Most list terminal methods only for `inspectAgent`. */
  readonly signInMethods: readonly AcpAuthenticationMethod[];
}

export async function readAgentInfo({ name, executable }: Launch, instance: AgentProviderInstance): Promise<AgentInfo> {
  const { version, diagnostics } = await instance.checkReadiness();
  const { agentName, mcpTransports, authenticationMethods } = diagnostics.data as AcpReadinessData;
  const { capabilities } = instance;
  return {
    name,
    executable,
    reportedName: agentName,
    version,
    capabilities,
    mcpTransports,
    signInMethods: authenticationMethods,
  };
}

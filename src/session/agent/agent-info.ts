import { AcpHostError } from '../../conversation/errors.js';
import type { AgentCapabilities } from '../../protocol/capabilities.js';
import type { AcpAuthenticationMethod } from '../../provider/connection/negotiation.js';
import type { AgentProviderInstance } from '../../runtime/contracts.js';
import { quote } from '../../support/text.js';
import { findRouteObstacle } from '../context/launch-routes.js';
import type { FoundAgent } from './found-agent.js';
import { readHandshake } from './handshake.js';

/** What is known of a started agent. Most of it is the agent's own word. */
export interface AgentInfo {
  /** The name that you gave it, that of the agent that it is like, or else that of its program. */
  readonly name: string;
  /** Empty for an agent on your own connection. */
  readonly executable: string;
  readonly reportedName: string | undefined;
  readonly version: string | undefined;
  readonly capabilities: Omit<AgentCapabilities, 'turns'> & {
    readonly turns: Omit<AgentCapabilities['turns'], 'steer'> & {
      readonly steer: { readonly kind: 'supported' | 'unsupported' };
    };
  };
  /** What the agent offers beyond turns. */
  readonly features: {
    readonly list: boolean;
    readonly delete: boolean;
    readonly fork: boolean;
    /** A resumed session's `transcript` has the earlier conversation. */
    readonly replay: boolean;
    readonly steer: boolean;
    readonly signOut: boolean;
    /** Where the option `instructions` puts its text. */
    readonly instructions: 'system_prompt' | 'first_prompt';
    /** Whether it gets a text file's content, or only its path. */
    readonly attachments: 'embedded' | 'linked';
    readonly additionalDirectories: boolean;
  };
  readonly mcpTransports: readonly ('stdio' | 'http' | 'sse')[];
  /** Agents list these whether or not they are signed in. Most list terminal methods only for `inspectAgent`. */
  readonly signInMethods: readonly AcpAuthenticationMethod[];
}

export async function readAgentInfo(agent: FoundAgent, instance: AgentProviderInstance): Promise<AgentInfo> {
  const { name, placement } = agent;

  const { version, agentName, mcpTransports, authenticationMethods, replays, steers, takes } =
    await readHandshake(instance);
  const { capabilities } = instance;
  const { account = {} } = instance.adapter;
  return {
    name,
    executable: placement.executable,
    reportedName: agentName,
    version,
    capabilities: {
      ...capabilities,
      turns: { ...capabilities.turns, steer: { kind: steers ? 'supported' : 'unsupported' } },
    },
    features: {
      list: account.listConversations !== undefined,
      delete: account.deleteConversation !== undefined,
      fork: account.forks ?? false,
      replay: replays,
      steer: steers,
      signOut: account.signOut !== undefined,
      instructions: takes.instructions || !findRouteObstacle(agent, 'instructions') ? 'system_prompt' : 'first_prompt',
      attachments: capabilities.input.files ?? 'linked',
      additionalDirectories: takes.additionalDirectories || !findRouteObstacle(agent, 'additionalDirectories'),
    },
    mcpTransports,
    signInMethods: authenticationMethods,
  };
}

/** `action` completes "It cannot …". */
export function featureUnsupported(agentName: string, action: string, remedy: string): Error {
  return new AcpHostError('feature_unsupported', `${quote(agentName)} cannot ${action}. ${remedy}`);
}

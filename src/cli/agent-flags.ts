import type { AgentOptions, SandboxOptions } from '../session/index.js';
import type { RemoteFlags } from './remote-flags.js';
import type { SandboxFlags } from './sandbox-flags.js';

/** The agent that the flags name, and the sandbox that they ask for. */
export type ChosenAgent = Omit<AgentOptions, 'sandbox'> & { readonly sandbox?: SandboxOptions };

/** An entry of `agents` in the user's config file. */
export type OwnAgent = Pick<AgentFlags, 'command' | 'like' | 'env'>;

export interface AgentFlags extends RemoteFlags, SandboxFlags {
  readonly agent?: string;
  readonly command?: string;
  readonly like?: string;
  readonly env?: readonly string[];
  readonly cleanEnv?: boolean;
  readonly ownAgents?: ReadonlyMap<string, OwnAgent>;
}

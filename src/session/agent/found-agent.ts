import type { AgentDefinition } from '../../agents/known-agent.js';
import type { InstalledProgram } from '../../installations/user-installations.js';
import type { PrivateCopy } from '../../workspace/copy/private-copy.js';
import type { Placement } from '../placements/placement.js';
import type { ConfinedAgent } from './withheld.js';

/** An agent that has been found, and not yet started. */
export interface FoundAgent {
  /** It holds none of the agent's arguments, which can be secret. */
  readonly name: string;
  readonly definition: AgentDefinition | undefined;
  /** Its command and arguments, if it is a program of this machine. They can be secret. */
  readonly commandLine?: readonly string[];
  readonly placement: Placement;
  /** With `isolate`, the copy that it works in. */
  readonly copy?: PrivateCopy;
  /** Its URL and headers, if it is behind a WebSocket. They can be secret. */
  readonly address?: readonly unknown[];
  /** By their real paths. */
  readonly additionalDirectories: readonly string[];
  /** The caller's own command starts it, and may not hand on what it is given. */
  readonly isWrapped?: boolean;
  /** For an installed agent: call it before each start. */
  readonly hold?: InstalledProgram['hold'];
  /** For an agent in the sandbox whose needs nobody has stated, so that we can say what it may lack there. */
  readonly confined?: ConfinedAgent;
}

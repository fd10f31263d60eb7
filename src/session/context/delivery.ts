import type { Warn } from '../../support/codes.js';
import { sha256 } from '../../support/digest.js';
import { quote } from '../../support/text.js';
import { type AgentInfo, featureUnsupported } from '../agent/agent-info.js';
import type { FoundAgent } from '../agent/found-agent.js';
import type { SessionBinding } from '../binding.js';
import type { Plan } from '../plan/types.js';
import { InstructionsInPrompt } from './first-prompt.js';
import { findRouteObstacle } from './launch-routes.js';

export function assertDirectoriesArrive(agent: FoundAgent, { features }: AgentInfo): void {
  if (agent.additionalDirectories.length === 0 || features.additionalDirectories) return;
  throw featureUnsupported(
    agent.name,
    `take additional directories: ${findRouteObstacle(agent, 'additionalDirectories')}`,
    'Leave them out, or work in a folder that holds them all.',
  );
}

interface InstructionsPlan {
  /** Set if the instructions cannot reach the system prompt. */
  readonly inPrompt?: InstructionsInPrompt;
  readonly forBinding?: Pick<SessionBinding, 'instructionsDigest'>;
}

export function planInstructions(
  { agent, instructions, resume, fork }: Plan,
  { features }: AgentInfo,
  warn: Warn,
): InstructionsPlan {
  if (instructions === undefined) return {};
  const inPrompt = (reason: string | undefined): InstructionsPlan => {
    warn(
      'instructions_in_prompt',
      `The instructions for ${quote(agent.name)} go ahead of the first prompt: ${reason}.`,
    );
    return { inPrompt: new InstructionsInPrompt(instructions, warn) };
  };
  if (features.instructions === 'first_prompt') return inPrompt(findRouteObstacle(agent, 'instructions'));
  if (!agent.definition?.keepsFirstInstructions) return {};

  const earlier = resume ?? fork;
  const instructionsDigest = sha256(instructions);
  if (!earlier || earlier.instructionsDigest === instructionsDigest) return { forBinding: { instructionsDigest } };
  return inPrompt('it keeps the system prompt that a conversation began with, which may not have them');
}

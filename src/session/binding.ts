import * as z from 'zod';
import { isSameAgent } from '../agents/agent-names.js';
import { AcpHostError } from '../conversation/errors.js';
import { quote } from '../support/text.js';
import type { FoundAgent } from './agent/find-agent.js';

/** Names a conversation, as plain JSON with no secret in it. Store it, and pass it as `resume`. */
export interface SessionBinding {
  readonly version: 1;
  readonly agent: string;
  readonly cwd: string;
  readonly conversationId: string;
  /** Tells which instructions the conversation has, for an agent that cannot change them. */
  readonly instructionsDigest?: string;
}

export const bindingSchema = z.object({
  version: z.literal(1, 'Expected version 1. Pass a stored session.binding whole, or upgrade acp-host'),
  agent: z.string(),
  cwd: z.string(),
  conversationId: z.string(),
  instructionsDigest: z.string().optional(),
});

export function bindingFor({ name, placement }: FoundAgent, conversationId: string): SessionBinding {
  return { version: 1, agent: name, cwd: placement.cwd, conversationId };
}

/** Another agent cannot know the conversation, and in another folder its history would describe other files. */
export function assertResumable(binding: SessionBinding, { name, placement: { cwd } }: FoundAgent): void {
  if (isSameAgent(binding.agent, name) && binding.cwd === cwd) return;
  throw new AcpHostError(
    'resume_mismatch',
    `That conversation belongs to ${quote(binding.agent)} in ${quote(binding.cwd)}, not to ${quote(name)} in ` +
      `${quote(cwd)}. Resume it there, or start a new one.`,
  );
}

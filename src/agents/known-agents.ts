import { claude } from './claude.js';
import { cline } from './cline.js';
import { codex } from './codex.js';
import { copilot } from './copilot.js';
import { gemini } from './gemini.js';
import { grok } from './grok.js';
import { kilo } from './kilo.js';
import { kimi } from './kimi.js';
import type { KnownAgent } from './known-agent.js';
import { opencode } from './opencode.js';
import { pi } from './pi.js';
import { qwen } from './qwen.js';

/** The agents that are tested for real. The list, and what it says of each, changes as the agents do. */
export const knownAgents: readonly KnownAgent[] = [
  claude,
  codex,
  gemini,
  opencode,
  qwen,
  pi,
  copilot,
  kilo,
  cline,
  kimi,
  grok,
];

/** Finds a known agent by its name, or by its ID in the ACP registry. */
export function findKnownAgent(nameOrRegistryId: string): KnownAgent | undefined {
  return knownAgents.find(({ name, registryId }) => name === nameOrRegistryId || registryId === nameOrRegistryId);
}

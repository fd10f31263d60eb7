import type { AgentDefinition } from '../../agents/known-agent.js';
import { knownAgents } from '../../agents/known-agents.js';
import type { Workspace } from '../../conversation/policy/workspace.js';
import type { Placement } from '../placements/placement.js';

/** These also hold much of a project's ordinary work, so they are kept only from an agent that has settings in them. */
const MIXED_FOLDERS = ['.github'];

interface Worker {
  readonly definition: AgentDefinition | undefined;
  readonly placement: Placement;
  readonly additionalDirectories: readonly string[];
}

export function workspaceOf(agent: Worker, delegates: readonly Worker[] = []): Workspace {
  const { placement, additionalDirectories } = agent;
  const protectedNames = protectedNamesFor([agent, ...delegates].map(({ definition }) => definition));
  return {
    cwd: placement.cwd,
    additionalDirectories,
    protectedNames,
    isRemote: !placement.carries.includes('local paths'),
  };
}

/** An edit to any agent's settings can widen what a later run may do, so all that are known are protected, and the command's own. */
export function protectedNamesFor(own: readonly (AgentDefinition | undefined)[]): string[] {
  const known = knownAgents
    .flatMap(({ settingsPaths }) => settingsPaths)
    .filter((name) => !MIXED_FOLDERS.includes(name));
  const names = [...known, ...own.flatMap((definition) => definition?.settingsPaths ?? [])];
  return [...new Set(['.git', '.acp-host.json', ...names])];
}

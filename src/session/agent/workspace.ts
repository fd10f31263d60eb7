import type { AgentDefinition } from '../../agents/known-agent.js';
import { knownAgents } from '../../agents/known-agents.js';
import type { Workspace } from '../../conversation/policy/workspace.js';

/** An edit to any agent's settings can widen what a later run may do, so all that are known are protected. */
export function workspaceOf(cwd: string, own: readonly (AgentDefinition | undefined)[]): Workspace {
  const names = [...knownAgents, ...own].flatMap((definition) => definition?.settingsPaths ?? []);
  return { cwd, protectedNames: [...new Set(['.git', ...names])] };
}

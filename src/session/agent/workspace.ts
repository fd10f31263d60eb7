import { agentSettingsNames, type StartedAgent } from '../../agents/protected-names.js';
import type { Workspace } from '../../conversation/policy/workspace.js';
import { TOOL_SETTINGS } from '../../support/tool-settings.js';
import type { Placement } from '../placements/placement.js';

interface Worker extends StartedAgent {
  readonly placement: Placement;
  readonly additionalDirectories: readonly string[];
}

export function workspaceOf(agent: Worker, delegates: readonly Worker[] = []): Workspace {
  const { placement, additionalDirectories } = agent;
  return {
    cwd: placement.cwd,
    additionalDirectories,
    protectedNames: ['.git', ...TOOL_SETTINGS, ...agentSettingsNames([agent, ...delegates])],
    isRemote: !placement.carries.includes('local paths'),
  };
}

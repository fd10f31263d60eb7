import { agentSettingsNames, type StartedAgent } from '../../agents/protected-names.js';
import { Workspace } from '../../workspace/workspace.js';
import type { Placement } from '../placements/placement.js';

interface Worker extends StartedAgent {
  readonly placement: Placement;
  readonly additionalDirectories: readonly string[];
}

export function workspaceOf(agent: Worker, delegates: readonly Worker[] = []): Workspace {
  const workers = [agent, ...delegates];
  return new Workspace({
    cwd: agent.placement.cwd,
    additionalDirectories: agent.additionalDirectories,
    writableRoots: workers.flatMap(({ placement, additionalDirectories }) => [
      placement.cwd,
      ...additionalDirectories,
      ...(placement.writable ?? []),
    ]),
    settingsNames: agentSettingsNames(workers),
    isRemote: !agent.placement.carries.includes('local paths'),
  });
}

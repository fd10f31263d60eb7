import { agentSettingsNames } from '../../agents/protected-names.js';
import { Workspace } from '../../workspace/workspace.js';
import type { Plan } from '../plan/types.js';
import type { FoundAgent } from './found-agent.js';

/** The folder that the agent shares with its delegates. */
export function workspaceOf(agent: FoundAgent, delegates: readonly Plan[] = []): Workspace {
  const workers = [agent, ...delegates.map((delegate) => delegate.agent)];
  return new Workspace({
    cwd: agent.placement.cwd,
    shownCopy: agent.placement.shownCopy,
    additionalDirectories: agent.additionalDirectories,
    writableRoots: workers.flatMap(({ placement, additionalDirectories }) => [
      placement.cwd,
      ...(placement.shownCopy ? [placement.shownCopy.folder] : []),
      ...additionalDirectories,
      ...(placement.writable ?? []),
      ...(agent.copy ? [agent.copy.project, agent.copy.top] : []),
    ]),
    settingsNames: () => agentSettingsNames(workers),
    isRemote: !agent.placement.carries.includes('local paths'),
  });
}

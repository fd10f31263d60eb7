import { homedir } from 'node:os';
import { BypassWatch } from '../../conversation/policy/bypass-watch.js';
import { CommandWatch } from '../../conversation/policy/command-watch.js';
import type { SettingChoices, Settings } from '../../conversation/settings.js';
import type { TurnStep } from '../../conversation/turn-contracts.js';
import type { Plan } from '../plan/types.js';
import type { ConversationOpening } from './start-conversation.js';
import { workspaceOf } from './workspace.js';

export function policySteps({ plan, warnings, hostBinding, writers }: ConversationOpening): TurnStep[] {
  const { agent } = plan;
  const { definition, placement } = agent;
  if (plan.permissions === 'all') return [];
  // Under a preset, the sandbox also takes versions that do not ask.
  const cancels = definition?.asking.kind === 'asks' && (!placement.confines || typeof plan.permissions === 'function');
  const mayEditUnasked = Boolean(placement.confines) && plan.permissions === 'edits';
  const home = placement.planLaunch().env.HOME || homedir();
  const workspace = workspaceOf(agent);
  const edits = new BypassWatch(workspace, warnings.add, { home, cancels, mayEditUnasked });
  if (workspace.isRemote) return [edits];
  const hostToolNames = hostBinding?.tools.map(({ name }) => name) ?? [];
  return [edits, new CommandWatch(workspace, warnings.add, { home, mayEditUnasked, hostToolNames, writers })];
}

/** With the sandbox as the limit, `'all'` means all. What the caller's own `config` sets is left to it. */
export async function unreviewedSettings(plan: Plan, settings: Settings): Promise<SettingChoices['config']> {
  const { agent } = plan;
  const unreviewed = agent.definition?.sandbox?.unreviewed;
  if (!unreviewed || plan.permissions !== 'all' || !agent.placement.confines) return undefined;
  // The user never chose these, so a version of the agent that lacks one keeps its own.
  const offered = await settings.list();
  const isOffered = (name: string, value: string | boolean): boolean =>
    offered.some(
      (setting) =>
        setting.name === name &&
        (typeof setting.value === 'boolean' || setting.choices.some((choice) => choice.name === value)),
    );
  return Object.fromEntries(
    Object.entries(unreviewed).filter(([name, value]) => plan.config?.[name] === undefined && isOffered(name, value)),
  );
}

import { resolve } from 'node:path';
import type { AgentToolCall } from '../../protocol/items.js';
import type { AgentApprovalRequest } from '../../protocol/requests.js';
import { MAX_PATHS, readArguments, readMentions } from './named-paths.js';
import { type CommandScope, runsAllowedCommand } from './standing-approvals.js';
import { commandOf } from './tool-reading.js';
import { ordinaryFileTest, rootsOf, type Workspace } from './workspace.js';

export const PRESETS = ['deny', 'read-only', 'edits', 'all'] as const;

/** Each approves what the one before it does, and more. All approve the host's own tools, and `allowCommands`. */
export type PermissionPreset = (typeof PRESETS)[number];

export interface PresetScope extends CommandScope {
  readonly workspace: Workspace;
  isHostTool(toolCall: AgentToolCall, title: string): boolean;
}

/** A preset approves only a call that it fully understands: all that the agent ever said of it must fit its kind. */
export async function presetAllows(
  preset: PermissionPreset,
  subject: AgentApprovalRequest['subject'],
  policy: PresetScope,
): Promise<boolean> {
  const { toolCall, title, earlier = [], incomplete } = subject;
  if (preset === 'all') return true;
  if (!toolCall || incomplete) return false;
  if (policy.isHostTool(toolCall, title) || runsAllowedCommand(subject, policy)) return true;
  if (preset === 'deny') return false;

  const states = [...earlier, toolCall];
  if (states.some(runsCommand)) return false;
  if (isOneOf(['read', 'search'], toolCall, earlier)) return !states.some(changesFile);
  return (
    preset === 'edits' && isOneOf(['edit'], toolCall, earlier) && editsOnlyWorkspace(states, title, policy.workspace)
  );
}

/** A call is of kind `other` until the agent gives it one. */
function isOneOf(kinds: readonly string[], toolCall: AgentToolCall, earlier: readonly AgentToolCall[]): boolean {
  return (
    kinds.includes(toolCall.toolKind) &&
    earlier.every(({ toolKind }) => toolKind === 'other' || kinds.includes(toolKind))
  );
}

function runsCommand(toolCall: AgentToolCall): boolean {
  return commandOf(toolCall) !== undefined || toolCall.content.some(({ type }) => type === 'terminal');
}

function changesFile({ content, input }: AgentToolCall): boolean {
  return content.some(({ type }) => type === 'diff') || readArguments(input).writes === true;
}

/** The edit must state a path, and all that could be one must be an ordinary file of the workspace. */
async function editsOnlyWorkspace(
  states: readonly AgentToolCall[],
  title: string,
  workspace: Workspace,
): Promise<boolean> {
  const { cwd } = workspace;
  const roots = rootsOf(workspace);
  const { stated, possible } = readMentions(states, title, workspace);
  // An argument may name the workspace itself, as the folder to work in.
  const paths = new Set([
    ...stated,
    ...[...possible].filter((path) => !roots.includes(resolve(cwd, path)) || path.includes('..')),
  ]);
  if (stated.size === 0 || paths.size > MAX_PATHS) return false;
  const isOrdinary = await ordinaryFileTest(workspace);
  for (const path of paths) if (!(await isOrdinary(path))) return false;
  return true;
}

import { resolve } from 'node:path';
import type { AgentToolCall } from '../../protocol/items.js';
import type { AgentApprovalRequest } from '../../protocol/requests.js';
import { quote } from '../../support/text.js';
import { MAX_PATHS, readArguments, readMentions } from './named-paths.js';
import { namesFolder } from './names-folder.js';
import { type CommandScope, runsAllowedCommand } from './standing-approvals.js';
import { commandOf } from './tool-reading.js';
import type { Workspace } from './workspace.js';

const READING = ['read', 'search'];

export const PRESETS = ['deny', 'read-only', 'edits', 'all'] as const;

/** Each approves what the one before it does, and more. All approve the host's own tools, and `allowCommands`. */
export type PermissionPreset = (typeof PRESETS)[number];

export interface PresetScope extends CommandScope {
  readonly workspace: Workspace;
  /** The folders that the agent has a private copy of, if no sandbox keeps it from there. */
  readonly originals?: readonly string[];
  isHostTool(toolCall: AgentToolCall, title: string): boolean;
  /** Told why a preset denies a call, unless the call's kind is the reason. */
  explain?(reason: string): void;
}

/** A preset approves only a call that it fully understands: all that the agent ever said of it must fit its kind. */
export async function presetAllows(
  preset: PermissionPreset,
  subject: AgentApprovalRequest['subject'],
  policy: PresetScope,
): Promise<boolean> {
  const { toolCall, title, earlier = [], incomplete } = subject;
  const original = policy.originals?.find((folder) => reachesOriginal(subject, folder, policy));
  if (original !== undefined) {
    policy.explain?.(`The call names ${quote(original)}, but the agent works in a private copy of it.`);
    return false;
  }
  if (preset === 'all') return true;
  if (!toolCall) return false;
  const passes = (objection: string | undefined): boolean => {
    if (objection) policy.explain?.(objection);
    return !objection;
  };
  if (incomplete) return passes('Part of what the agent said of the call could not be read.');
  if (policy.isHostTool(toolCall, title) || runsAllowedCommand(subject, policy)) return true;
  if (preset === 'deny') return false;

  const isEdit = preset === 'edits' && toolCall.toolKind === 'edit';
  const kinds = isEdit ? ['edit'] : READING;
  if (!kinds.includes(toolCall.toolKind)) return false;
  const states = [...earlier, toolCall];
  return passes(
    findContradiction(states, kinds) ?? (isEdit ? await objectToPaths(states, title, policy.workspace) : undefined),
  );
}

/** Reading the original is harmless. */
function reachesOriginal(
  { toolCall, title, earlier = [] }: AgentApprovalRequest['subject'],
  original: string,
  policy: PresetScope,
): boolean {
  const { workspace } = policy;
  if (toolCall && policy.isHostTool(toolCall, title)) return false;
  const states = toolCall ? [...earlier, toolCall] : earlier;
  if (toolCall && READING.includes(toolCall.toolKind) && !findContradiction(states, READING)) return false;
  const { stated, possible, command = '' } = readMentions(states, title, workspace);
  return [...stated, ...possible, command].some((text) => namesFolder(text, original, workspace.cwd));
}

function findContradiction(states: readonly AgentToolCall[], kinds: readonly string[]): string | undefined {
  // A call is of kind `other` until the agent gives it one.
  if (states.some(({ toolKind }) => toolKind !== 'other' && !kinds.includes(toolKind)))
    return 'The agent first gave the call another kind.';
  if (states.some(runsCommand)) return 'The call also runs a command.';
  return !kinds.includes('edit') && states.some(changesFile) ? 'The call also changes a file.' : undefined;
}

function runsCommand(toolCall: AgentToolCall): boolean {
  return commandOf(toolCall) !== undefined || toolCall.content.some(({ type }) => type === 'terminal');
}

function changesFile({ content, input }: AgentToolCall): boolean {
  return content.some(({ type }) => type === 'diff') || readArguments(input).writes === true;
}

/** The edit must state a path, and all that could be one must be an ordinary file of the workspace. */
async function objectToPaths(
  states: readonly AgentToolCall[],
  title: string,
  workspace: Workspace,
): Promise<string | undefined> {
  const { cwd } = workspace;
  const roots = workspace.roots;
  const { stated, possible } = readMentions(states, title, workspace);
  // An argument may name the workspace itself, as the folder to work in.
  const paths = new Set([
    ...stated,
    ...[...possible].filter((path) => !roots.includes(resolve(cwd, path)) || path.includes('..')),
  ]);
  if (stated.size === 0) return 'The edit names no file.';
  if (paths.size > MAX_PATHS) return `The edit mentions more than ${MAX_PATHS} paths.`;
  const isOrdinary = await workspace.ordinaryFileTest();
  for (const path of paths)
    if (!(await isOrdinary(path))) return `${quote(path)} is not an ordinary file of the workspace.`;
  return undefined;
}

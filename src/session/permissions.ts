import type { AgentToolCall } from '../protocol/items.js';
import type { AgentApprovalOption, AgentApprovalRequest } from '../protocol/requests.js';
import { editsOnlyWorkspace } from './edit-paths.js';
import type { Warn } from './warnings.js';

export const PRESETS = ['deny', 'read-only', 'edits', 'all'] as const;

/** Each approves what the one before it does, and more. All approve calls to the host's own tools. */
export type PermissionPreset = (typeof PRESETS)[number];

/** `'allow'` covers this action only. Where several options allow, return the one you mean. */
export type PermissionDecision = 'allow' | 'deny' | AgentApprovalOption;

/** What a permissions function gets beside the request. */
export interface PermissionContext {
  /** Aborts when the request no longer waits for an answer. Close your dialog then. */
  readonly signal: AbortSignal;
  /** The name of the delegate that asks, if it is not the session's own agent. */
  readonly delegate: string | undefined;
  /** Tells whether a preset would approve this request, so that you need ask a person only about the rest. */
  allowedBy(preset: PermissionPreset): Promise<boolean>;
}

/** Decides one approval, while output goes on flowing. If it throws, the action is denied, with a warning. */
export type PermissionPolicy = (
  request: AgentApprovalRequest,
  context: PermissionContext,
) => PermissionDecision | PromiseLike<PermissionDecision>;

export type Permissions = PermissionPreset | PermissionPolicy;

export interface PolicyScope {
  readonly permissions: Permissions;
  readonly cwd: string;
  isHostTool(toolCall: AgentToolCall): boolean;
  readonly warn: Warn;
  readonly delegate?: string;
}

/** The option to answer with, or nothing if the agent offers no way to say no. */
export async function chooseOption(
  request: AgentApprovalRequest,
  scope: PolicyScope,
  signal: AbortSignal,
): Promise<AgentApprovalOption | undefined> {
  const { permissions, delegate } = scope;
  const allowedBy = (preset: PermissionPreset): Promise<boolean> =>
    presetAllows(preset, request.subject.toolCall, scope);
  const byPreset = async (preset: PermissionPreset): Promise<PermissionDecision> =>
    (await allowedBy(preset)) ? 'allow' : 'deny';
  const decision = await (typeof permissions === 'function'
    ? permissions(request, { signal, delegate, allowedBy })
    : byPreset(permissions));

  if (decision === 'deny') return rejectOption(request);
  if (decision === 'allow') return soleAllowOption(request, scope) ?? rejectOption(request);
  const offered = request.options.find(({ optionId }) => optionId === decision?.optionId);
  if (offered) return offered;
  throw new TypeError(`it must return 'allow', 'deny' or one of request.options`);
}

export function rejectOption({ options }: AgentApprovalRequest): AgentApprovalOption | undefined {
  return options.find(({ decision }) => decision === 'denied');
}

/** Some agents use approval options as the answers to a question. */
function soleAllowOption({ options }: AgentApprovalRequest, { warn }: PolicyScope): AgentApprovalOption | undefined {
  const allowing = options.filter(({ decision }) => decision === 'approved');
  if (allowing.length <= 1) return allowing[0];
  warn(
    'approval_ambiguous',
    `An approval was denied because it offers ${allowing.length} ways to allow. A permissions function can return the option to choose.`,
  );
  return undefined;
}

async function presetAllows(
  preset: PermissionPreset,
  toolCall: AgentToolCall | undefined,
  scope: PolicyScope,
): Promise<boolean> {
  if (preset === 'all') return true;
  if (!toolCall) return false;
  if (scope.isHostTool(toolCall)) return true;
  const { toolKind } = toolCall;
  if (toolKind === 'read' || toolKind === 'search') return preset === 'read-only' || preset === 'edits';
  return preset === 'edits' && toolKind === 'edit' && editsOnlyWorkspace(toolCall, scope.cwd);
}

import type { AgentApprovalOption, AgentApprovalRequest } from '../../protocol/requests.js';
import { messageOf } from '../../support/errors.js';
import { denialOption } from '../request-relay.js';
import { type PermissionPreset, type PresetScope, presetAllows } from './presets.js';

/** `'allow'` covers this action only. Where several options allow, return the one you mean. */
export type PermissionDecision = 'allow' | 'deny' | AgentApprovalOption;

/** What a permissions function gets beside the request. */
export interface PermissionContext {
  /** Aborts when the request no longer waits for an answer. Close your dialog then. */
  readonly signal: AbortSignal;
  /** The name of the delegate that asks, if it is not the session's own agent. */
  readonly delegate: string | undefined;
  /** The folder at which the agent's relative paths start. */
  readonly cwd: string;
  /** Where you can read the file that the agent finds at this real path. That differs with `isolate` in the sandbox. */
  onDisk(path: string): string;
  /** Tells whether a preset would approve this request, so that you need ask a person only about the rest. */
  allowedBy(preset: PermissionPreset): Promise<boolean>;
}

/** Decides one approval, while output goes on flowing. If it throws, the action is denied, with a warning. */
export type PermissionPolicy = (
  request: AgentApprovalRequest,
  context: PermissionContext,
) => PermissionDecision | PromiseLike<PermissionDecision>;

export type Permissions = PermissionPreset | PermissionPolicy;

export interface Policy extends PresetScope {
  readonly permissions: Permissions;
  readonly delegate?: string;
  onDenial?(request: AgentApprovalRequest, reason: string): void;
}

/** The option to answer with, or nothing if the agent offers no way to say no. It never throws: a failure denies. */
export async function decide(
  request: AgentApprovalRequest,
  policy: Policy,
  wanted: { readonly signal: AbortSignal },
): Promise<AgentApprovalOption | undefined> {
  const { permissions, delegate } = policy;
  const allowedBy = (preset: PermissionPreset): Promise<boolean> => {
    if (preset === 'edits') warnOfRemoteLinks(policy);
    // A function makes the decision itself, so a preset's reason is not the reason for its denial.
    const explain = (reason: string) => preset === permissions && policy.onDenial?.(request, reason);
    return presetAllows(preset, request.subject, { ...policy, explain });
  };
  try {
    if (typeof permissions !== 'function')
      return toOption((await allowedBy(permissions)) ? 'allow' : 'deny', request, policy);
    const { cwd, onDisk } = policy.workspace;
    const context = { signal: wanted.signal, delegate, cwd, onDisk, allowedBy };
    return toOption(await permissions(request, context), request, policy);
  } catch (error) {
    const message = `An approval was denied because the permissions function failed: ${messageOf(error)}`;
    if (!wanted.signal.aborted) policy.warn('policy_failed', message);
    return denialOption(request);
  }
}

const warnedOfLinks = new WeakSet<object>();

function warnOfRemoteLinks({ workspace, warn }: Policy): void {
  if (!workspace.isRemote || warnedOfLinks.has(workspace)) return;
  warnedOfLinks.add(workspace);
  warn(
    'links_unresolved',
    'The preset "edits" judges paths on another machine as text. A link there can lead an edit out of the workspace.',
  );
}

function toOption(
  decision: PermissionDecision,
  request: AgentApprovalRequest,
  policy: Policy,
): AgentApprovalOption | undefined {
  if (decision === 'deny') return denialOption(request);
  if (decision === 'allow') return soleAllowOption(request, policy) ?? denialOption(request);
  const offered = request.options.find(({ optionId }) => optionId === decision?.optionId);
  if (offered) return offered;
  throw new TypeError(`it must return 'allow', 'deny' or one of request.options`);
}

/** Some agents use approval options as the answers to a question. */
function soleAllowOption({ options }: AgentApprovalRequest, { warn }: Policy): AgentApprovalOption | undefined {
  const allowing = options.filter(({ decision }) => decision === 'approved');
  if (allowing.length <= 1) return allowing[0];
  warn(
    'approval_ambiguous',
    `An approval was denied because it offers ${allowing.length} ways to allow. A permissions function can return the option to choose.`,
  );
  return undefined;
}

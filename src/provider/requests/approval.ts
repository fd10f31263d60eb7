import type { PermissionOption, RequestPermissionRequest, RequestPermissionResponse } from '@agentclientprotocol/sdk';
import type { AgentApprovalOption } from '../../protocol/requests.js';
import type { AcpDialect } from '../dialect.js';
import type { UpdateTranslator } from '../turn/translator.js';
import { AskedAction } from './asked-action.js';
import type { Question } from './request-queue.js';

export const NOT_APPROVED: RequestPermissionResponse = { outcome: { outcome: 'cancelled' } };

/** Turns a permission request into a question about one action, or into nothing if it has no safe answer. */
export function approvalQuestion(
  params: RequestPermissionRequest,
  bytes: number,
  translator: UpdateTranslator,
  dialect: AcpDialect,
): Question<RequestPermissionResponse> | undefined {
  translator.releaseHeld(params.toolCall.toolCallId);
  const announced = translator.openTool(params.toolCall.toolCallId);
  const history = announced?.history.copy();
  // What the request itself replaces is kept whatever its size, since only a few requests wait at once.
  if (announced) history?.note(announced.item, params.toolCall, 0);
  const tool = translator.mentionForApproval(params.toolCall, bytes);
  const options = onceOnlyOptions(params.options);
  if (!options) {
    translator.warn(
      'approval_declined',
      'An approval was declined: two of its options have one ID, so no answer is certain.',
    );
    return undefined;
  }
  if (options.length === 0) {
    translator.warn(
      'approval_declined',
      'An approval was declined: the agent offered no option that covers this action only.',
    );
    return undefined;
  }
  if (!options.some(({ decision }) => decision === 'approved')) {
    translator.warn(
      'approval_deny_only',
      'An approval can only be denied: the agent offered no way to allow it just once.',
    );
  }

  const description = dialect.describeGrant?.(params.toolCall);
  const action = new AskedAction(tool.item, history ?? tool.history.copy());
  return {
    unanswered: NOT_APPROVED,
    revise: (update, updateBytes) =>
      update.toolCallId === params.toolCall.toolCallId && action.revise(update, updateBytes),
    ask(requestId) {
      // The tool may have finished while its approval waited in line.
      const itemId =
        translator.openTool(params.toolCall.toolCallId)?.item.itemId ??
        translator.mentionForApproval(params.toolCall, bytes).item.itemId;
      const subject = { ...action.toSubject(itemId), ...(description && { description }) };
      return { requestKind: 'approval', requestId, prompt: subject.title, subject, options };
    },
    answer: (resolution) => ({
      response:
        resolution.disposition === 'selected'
          ? { outcome: { outcome: 'selected', optionId: resolution.optionId } }
          : NOT_APPROVED,
    }),
  };
}

/** Returns nothing if two options have one ID. */
function onceOnlyOptions(offered: readonly PermissionOption[]): AgentApprovalOption[] | undefined {
  const options: AgentApprovalOption[] = [];
  const ids = new Set<string>();
  for (const option of offered) {
    ids.add(option.optionId);
    if (option.kind === 'allow_once' || option.kind === 'reject_once') options.push(toOption(option));
  }
  return ids.size === offered.length ? options : undefined;
}

function toOption({ optionId, name, kind }: PermissionOption): AgentApprovalOption {
  return {
    optionId,
    label: name,
    decision: kind === 'allow_once' ? 'approved' : 'denied',
    persistence: 'once',
    scope: { kind: 'exact_action' },
  };
}

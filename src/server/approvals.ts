import type { RequestPermissionRequest } from '@agentclientprotocol/sdk';
import type { Answer, Approval } from '../live/index.js';
import { textContent, toToolContent } from './content.js';
import type { Editor } from './editor.js';
import { changedFields } from './tool-updates.js';

/** Asks the editor's user. Only the choice of an option that was offered can approve. */
export async function askEditor(
  editor: Editor,
  sessionId: string,
  approval: Approval,
  signal: AbortSignal,
): Promise<Answer> {
  const { options } = approval.request;
  const question: RequestPermissionRequest = {
    sessionId,
    toolCall: describeAction(approval, editor),
    // The session has left out every option that would outlast this one action.
    options: options.map(({ optionId, label, decision }) => ({
      optionId,
      name: label,
      kind: decision === 'approved' ? 'allow_once' : 'reject_once',
    })),
  };
  const { outcome } = await editor.connection.request('session/request_permission', question, signal);
  if (outcome.outcome === 'cancelled') return { approved: false };
  const chosen = options.find(({ optionId }) => optionId === outcome.optionId);
  if (!chosen) throw new Error('The editor chose an option that was not offered.');
  return { approved: chosen.decision === 'approved', optionId: chosen.optionId };
}

function describeAction({ id, request, delegate }: Approval, editor: Editor): RequestPermissionRequest['toolCall'] {
  const { itemId, title, description, incomplete } = request.subject;
  const { toolCall: details = { toolKind: 'other', locations: [], content: [] } } = request.subject;
  const notes = [
    description,
    incomplete && 'Part of what the agent said of this action could not be read, so it may do more than is shown.',
  ].flatMap((note) => (note ? [textContent(note)] : []));
  const content = [...toToolContent(details.content, editor.showsTerminals && !delegate), ...notes];
  const fields = {
    ...changedFields({ itemId, status: 'unknown', title, details }),
    ...(content.length > 0 && { content }),
  };
  // The editor has not seen a delegate's call, whose ID may be that of another.
  return delegate ? { ...fields, toolCallId: id, title: `[${delegate}] ${title}` } : fields;
}

import type { AgentToolCall } from '../../protocol/index.js';
import type { AgentApprovalRequest, PermissionContext, PermissionDecision } from '../../session/index.js';
import { describeAction, revealedLine } from './approval-text.js';
import { asLabel, withDialog } from './dialog.js';
import { fitBesideGutter, paint, withGutter } from './style.js';
import { prefixOf, previewedItems } from './tool-view.js';

type Choice = PermissionDecision | 'session';

/** For a request that another process has judged, and has described from its own view of the disk. */
type DescribedContext = Pick<PermissionContext, 'signal' | 'delegate'> & { readonly described: string };

const LONG_REQUEST_LINES = 20;
const VERBS: Record<AgentToolCall['toolKind'], string> = {
  read: 'read',
  search: 'search',
  edit: 'edit',
  delete: 'delete',
  move: 'move',
  execute: 'run a command',
  fetch: 'use the network',
  switch_mode: 'change its mode',
  think: 'use a tool',
  other: 'use a tool',
};

/** Shows all of what the agent wants to do, and lets the person choose among the agent's own options. */
export async function askApproval(
  request: AgentApprovalRequest,
  context: PermissionContext | DescribedContext,
  localFolder: string | undefined,
  /** If given, the person may also allow the command for the session, which calls this. */
  remember?: () => void,
): Promise<PermissionDecision> {
  if ('allowedBy' in context && (await context.allowedBy('deny'))) return 'allow';
  const { subject, options } = request;
  const choices = options.map((option) => ({
    value: option as Choice,
    // Our own word comes first, because the agent could label an approving option "No".
    label: `${option.decision === 'approved' ? 'Allow once' : 'Deny'}${labelIfTelling(option.label)}`,
  }));
  if (options.every(({ decision }) => decision === 'approved')) choices.push({ value: 'deny', label: 'Deny' });
  if (remember) choices.push({ value: 'session', label: 'Allow this exact command for the session' });
  // A stray Enter must not approve.
  const initialValue = options.find(({ decision }) => decision === 'denied') ?? 'deny';

  const described =
    'described' in context
      ? context.described
      : await describeAction(subject, localFolder === undefined ? undefined : context);
  const choice = await withDialog(
    context.signal,
    async ({ clack, io, show, waitForReader }) => {
      const details = fitBesideGutter(described);
      const lines = details.split('\n').length;
      show(
        `${paint('yellow', `${context.delegate ? `The delegate ${context.delegate}` : 'The agent'} asks to ${VERBS[subject.toolCall?.toolKind ?? 'other']}:`)}\n${withGutter(details)}`,
      );
      if (subject.toolCall?.content.some(({ type }) => type === 'diff'))
        previewedItems.add(prefixOf(context.delegate) + subject.itemId);
      await waitForReader();
      const message = lines > LONG_REQUEST_LINES ? `Allow all ${lines} lines above?` : 'Allow this?';
      return clack.select<Choice>({ ...io, message, options: choices as never, initialValue });
    },
    { yieldsToTyping: true },
  );
  if (choice === 'session') {
    remember?.();
    return 'allow';
  }
  return choice === undefined || typeof choice === 'symbol' ? 'deny' : choice;
}

function labelIfTelling(label: string): string {
  return /^(allow|allow once|yes|deny|reject|no)$/i.test(label) ? '' : `: ${asLabel(revealedLine(label))}`;
}

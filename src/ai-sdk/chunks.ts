import type { Ending, Part, ToolPart, View } from './message.js';
import { isUnfinished } from './tool-parts.js';

/** One event of the AI SDK's UI message stream. */
export type Chunk = { readonly type: string } & Readonly<Record<string, unknown>>;

const UNKNOWN_OUTCOME = 'The agent never said how this turn ended. It may have done any part of the work.';
const FINISH_REASONS: Readonly<Record<string, string>> = {
  end_turn: 'stop',
  max_tokens: 'length',
  max_turn_requests: 'length',
  refusal: 'content-filter',
};

/** Until the stream has ended, the browser's message is of no revision. */
export function* openingChunks({ id, metadata }: View, lateApprovalIds: readonly string[]): Generator<Chunk> {
  yield { type: 'start', messageId: id, ...('revision' in metadata && { messageMetadata: { revision: 0 } }) };
  for (const approvalId of lateApprovalIds) yield { type: 'data-late-answer', transient: true, data: { approvalId } };
}

/** The chunks that turn the message that a browser was last sent into the present one. */
export function* chunksBetween(sent: View | undefined, view: View): Generator<Chunk> {
  const kept = sent && canBeUpdated(sent, view) ? sent.parts : undefined;
  // We never start a step, so this empties the whole message, whatever the browser had of it.
  if (!kept) yield { type: 'reset-step' };
  for (const [key, part] of view.parts) {
    const old = kept?.get(key);
    if (part !== old) yield* chunksOfPart(key, part, old);
  }
  if (view.stage !== 'running' || view.metadata.context !== sent?.metadata.context)
    yield { type: 'message-metadata', messageMetadata: view.metadata };
  if (view.stage === 'asking') yield { type: 'finish', finishReason: 'tool-calls' };
  if (view.stage === 'over') yield* endingChunks(view.metadata);
}

/** No chunk changes a part's type or removes one part. A part that the limits dropped may stay, unless it blocks answers. */
function canBeUpdated(sent: View, view: View): boolean {
  for (const [key, old] of sent.parts) {
    const now = view.parts.get(key);
    const isBlocking = old.type === 'dynamic-tool' && (isUnfinished(old) || old.state === 'approval-requested');
    if (now ? now.type !== old.type : isBlocking) return false;
  }
  return true;
}

function* chunksOfPart(id: string, part: Part, old: Part | undefined): Generator<Chunk> {
  if (part.type === 'text' || part.type === 'reasoning') {
    const before = old?.type === part.type ? old : undefined;
    if (before?.state === 'done') return;
    if (!before) yield { type: `${part.type}-start`, id };
    const delta = part.text.slice(before?.text.length);
    if (delta) yield { type: `${part.type}-delta`, id, delta };
    if (part.state === 'done') yield { type: `${part.type}-end`, id };
  } else if (part.type === 'dynamic-tool') yield* toolChunks(part);
  else if (!old || part.type.startsWith('data-')) yield part;
}

function* toolChunks(part: ToolPart): Generator<Chunk> {
  const { toolCallId, toolName, title, input, toolMetadata } = part;
  const call = { toolCallId, dynamic: true, providerExecuted: true };
  yield { type: 'tool-input-available', ...call, toolName, title, input, toolMetadata };
  if (part.state === 'approval-requested') {
    const { id: approvalId, descriptor } = part.approval;
    yield { type: 'tool-approval-request', toolCallId, approvalId, approvalDescriptor: descriptor };
  } else if (part.approval) {
    const { id: approvalId, approved, reason, descriptor } = part.approval;
    // The SDK takes an answer only after its request, and a page may draw the moment between the two.
    yield { type: 'tool-approval-request', toolCallId, approvalId, approvalDescriptor: descriptor };
    yield { type: 'tool-approval-response', approvalId, approved, reason };
  }
  if (part.state === 'output-denied') yield { type: 'tool-output-denied', toolCallId };
  if (part.state === 'output-error') yield { type: 'tool-output-error', ...call, errorText: part.errorText };
  if (part.state === 'output-available')
    yield { type: 'tool-output-available', ...call, output: part.output, preliminary: part.preliminary };
}

/** The SDK reads nothing after an error, so that comes last. */
function* endingChunks({ outcome, reason = '', error }: Ending): Generator<Chunk> {
  if (outcome === 'completed') yield { type: 'finish', finishReason: FINISH_REASONS[reason] ?? 'other' };
  else if (outcome === 'canceled' || outcome === 'expired') yield { type: 'abort', reason: outcome };
  else {
    yield { type: 'finish', finishReason: 'error' };
    yield {
      type: 'error',
      errorText: outcome === 'unknown' ? UNKNOWN_OUTCOME : (error?.message ?? 'The turn failed.'),
    };
  }
}

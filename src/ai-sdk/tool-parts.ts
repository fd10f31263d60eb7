import { join, relative, sep } from 'node:path';
import type { Approval } from '../live/index.js';
import type { TranscriptEntry } from '../transcript/index.js';
import type { Decision, Part, Question, Subject, ToolCall, ToolPart, ToolState, View } from './message.js';

/** The protocol sends a tool's whole output with each change, so only its end is sent while the tool runs. */
const MAX_RUNNING_OUTPUT = 16 * 1024;
const NO_CALL: ToolCall = { toolKind: 'other', locations: [], content: [] };
const ERROR_TEXTS = {
  failed: 'The tool failed.',
  canceled: 'The tool was canceled.',
  unknown: 'The agent did not say how the tool ended.',
};

type ToolEntry = Extract<TranscriptEntry, { kind: 'tool' }>;

export interface Asking {
  readonly id: string;
  readonly subject: Subject;
  readonly question: Question;
}

export function toolPart(id: string, entry: ToolEntry, decision: Decision | undefined): ToolPart {
  const call = entry.details ?? NO_CALL;
  const content = call.content.filter(({ type }) => type !== 'text' && type !== 'terminal');
  return { ...describe(id, entry, { ...call, content }), ...stateOf(entry, decision) };
}

/** It shows the call as the agent asked about it, whatever the agent has said since. */
export function askingPart(id: string, asking: Asking): ToolPart {
  return {
    ...describe(id, { title: asking.subject.title, status: 'pending' }, callOf(asking.subject)),
    state: 'approval-requested',
    approval: { id: asking.id, descriptor: asking.question },
  };
}

export function toAsking({ id, request: { subject, options }, delegate }: Approval): Asking {
  const { description, earlier, incomplete } = subject;
  const allowing = options.flatMap(({ decision, optionId, label }) =>
    decision === 'approved' ? [{ optionId, label }] : [],
  );
  return {
    id,
    subject: delegate ? { ...subject, itemId: id } : subject,
    question: { options: allowing, description, earlier, incomplete, delegate },
  };
}

/** The SDK's own rule holds an answer back while any other tool is unfinished, so such tools travel as data meanwhile. */
export function withToolsAsData(view: View): View {
  if (view.stage !== 'asking') return view;
  const parts = new Map(view.parts);
  for (const [key, part] of parts)
    if (part.type === 'dynamic-tool' && isUnfinished(part)) parts.set(key, { type: 'data-tool', id: key, data: part });
  return { ...view, parts };
}

/** A private copy's place on the server means nothing to a user. A command and the `input` stay as the agent gave them. */
export function withinCopy(part: Part, folder: string | undefined): Part {
  if (!folder) return part;
  const prefix = join(folder, sep);
  if (part.type === 'data-warning')
    return { ...part, data: { ...part.data, message: part.data.message.replaceAll(prefix, '') } };
  if (part.type !== 'dynamic-tool') return part;
  const shorten = <Item extends object>(item: Item): Item =>
    'path' in item && typeof item.path === 'string' && item.path.startsWith(prefix)
      ? { ...item, path: relative(folder, item.path) }
      : item;
  const { toolKind, locations, content } = part.toolMetadata;
  return {
    ...part,
    title: toolKind === 'execute' ? part.title : part.title?.replaceAll(prefix, ''),
    toolMetadata: { ...part.toolMetadata, locations: locations.map(shorten), content: content.map(shorten) },
  };
}

export function callOf({ toolCall }: Subject): ToolCall {
  return toolCall ?? NO_CALL;
}

export function isUnfinished(part: ToolPart): boolean {
  return part.state === 'input-available' || (part.state === 'output-available' && part.preliminary === true);
}

function describe(
  toolCallId: string,
  { title, status }: Pick<ToolEntry, 'title' | 'status'>,
  { toolName, toolKind, commandSummary, exitCode, locations, content, input = {} }: ToolCall,
): Omit<ToolPart, keyof ToolState> {
  const toolMetadata = { toolKind, status, commandSummary, exitCode, locations, content };
  const names = { toolCallId, toolName: toolName ?? toolKind, title };
  return { type: 'dynamic-tool', ...names, input, providerExecuted: true, toolMetadata };
}

/** A part is never left as `approval-responded`, which would make the SDK post the answer again and again. */
function stateOf(entry: ToolEntry, decision: Decision | undefined): ToolState {
  const answered = decision && { ...decision, descriptor: { options: [] } };
  if (answered?.approved === false) return { state: 'output-denied', approval: { ...answered, approved: false } };
  const approval = answered && { approval: { ...answered, approved: true as const } };
  const { status } = entry;
  const output = outputOf(entry);
  if (status === 'completed') return { state: 'output-available', output, ...approval };
  if (status === 'pending' || status === 'in_progress') {
    if (!output && !approval) return { state: 'input-available' };
    return { state: 'output-available', output: output.slice(-MAX_RUNNING_OUTPUT), preliminary: true, ...approval };
  }
  const lines = status === 'failed' && output ? [output] : [output, ERROR_TEXTS[status]];
  return { state: 'output-error', errorText: lines.filter(Boolean).join('\n'), ...approval };
}

/** Agents report the same output in up to three ways. This takes the first that has any. */
function outputOf({ text, details = NO_CALL }: ToolEntry): string {
  const { content, output = '' } = details;
  const shown = content.map((each) => (each.type === 'text' ? each.text : each.type === 'terminal' && each.output));
  return text || shown.filter(Boolean).join('\n') || (typeof output === 'string' ? output : JSON.stringify(output));
}

import { isRecord } from '../../support/options.js';

type Fields = Readonly<Record<string, unknown>>;

const CONTENT_TYPES: readonly unknown[] = ['text', 'image', 'audio', 'resource_link', 'resource'];
const OPTION_KINDS = ['allow_once', 'allow_always', 'reject_once', 'reject_always'];

const text = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);
const idAsText = (value: unknown): unknown => (typeof value === 'number' ? String(value) : undefined);
const among = (known: readonly string[], value: unknown): unknown => known.find((each) => each === value);
const fromText =
  (field: string) =>
  (value: unknown): unknown =>
    typeof value === 'string' ? { [field]: value } : undefined;

/**
 * By the schema's name for a value, the other forms in which agents send it. Each returns nothing to leave it alone.
 * An ID that we send back is never changed, since the agent might not recognize it.
 */
export const RESHAPES: Readonly<Record<string, (value: unknown) => unknown>> = {
  ProtocolVersion: (value) => (value === '1' ? 1 : undefined),
  ToolCallId: idAsText,
  MessageId: idAsText,
  ContentBlock: asTextBlock,
  ToolCallContent: (value) =>
    typeof value === 'string' || (isRecord(value) && CONTENT_TYPES.includes(value.type))
      ? { type: 'content', content: value }
      : undefined,
  ToolCallLocation: fromText('path'),
  PlanEntry: fromText('content'),
  SessionConfigSelectOption: fromText('value'),
  SessionConfigOption: (value) =>
    isRecord(value) && value.type === undefined
      ? { ...value, type: typeof value.currentValue === 'boolean' ? 'boolean' : 'select' }
      : undefined,
};

/** Required fields that agents leave out or get wrong, and what stands in for them. None claims a success or grants. */
export const FILL_INS: Readonly<Record<string, Readonly<Record<string, (owner: Fields) => unknown>>>> = {
  ToolCall: { title: ({ title, name }) => text(title) ?? text(name) ?? 'Tool call' },
  PlanEntry: {
    priority: ({ priority }) => among(['low', 'medium', 'high'], priority) ?? 'medium',
    status: ({ status }) => among(['pending', 'in_progress', 'completed'], status) ?? 'pending',
  },
  // A lasting option is never offered. It stays in the list so that two options with one ID are still noticed.
  PermissionOption: {
    kind: ({ kind }) => among(OPTION_KINDS, kind) ?? 'reject_always',
    name: ({ name, optionId }) => text(name) ?? optionId,
  },
  RequestPermissionRequest: { options: ({ options }) => withUsableIds(options) },
  CurrentModeUpdate: { currentModeId: ({ currentModeId, modeId }) => currentModeId ?? modeId },
  SetSessionConfigOptionResponse: { configOptions: ({ configOptions }) => configOptions ?? [] },
  SessionConfigOption: { name: ({ name, id }) => text(name) ?? id },
  SessionConfigSelectOption: { name: ({ name, value }) => text(name) ?? value },
  SessionMode: { name: ({ name, id }) => text(name) ?? id },
  AuthMethod: { name: ({ name, id }) => text(name) ?? id },
  AvailableCommand: { description: ({ description }) => text(description) ?? '' },
};

function asTextBlock(value: unknown): unknown {
  const isStandard = isRecord(value) && CONTENT_TYPES.includes(value.type) && value.text !== null;
  const texts = [value].flat().map(textOfBlock);
  if (isStandard) return undefined;
  if (!texts.includes(undefined)) return { type: 'text', text: texts.join('') };
  return Array.isArray(value) && value.length === 1 ? value[0] : undefined;
}

function textOfBlock(block: unknown): string | undefined {
  if (!isRecord(block)) return text(block);
  return block.type === 'text' && block.text === null ? '' : text(block.text);
}

function withUsableIds(options: unknown): unknown {
  if (!Array.isArray(options)) return undefined;
  const usable = options.filter((option) => isRecord(option) && typeof option.optionId === 'string');
  return usable.length < options.length ? usable : undefined;
}

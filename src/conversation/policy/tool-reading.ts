import type { AgentToolCall } from '../../protocol/items.js';
import { isRecord } from '../../support/options.js';
import { readArguments } from './named-paths.js';

export const EDIT_KINDS: readonly AgentToolCall['toolKind'][] = ['edit', 'delete', 'move'];

const COMMAND_ARGUMENT = /^(commands?|command_?line|cmd|script|argv)$/i;
/** A common kind of editing tool calls its choice of operation "command". */
const EDITOR_OPERATION = /^(view|create|write|insert|str_replace|undo_edit)$/;

/** The command that a call would run, whatever kind the call claims to be. */
export function commandOf({ input, commandSummary }: AgentToolCall): string | undefined {
  for (const [name, value] of isRecord(input) ? Object.entries(input) : []) {
    if (!COMMAND_ARGUMENT.test(name) || value === null) continue;
    if (typeof value !== 'string') return JSON.stringify(value);
    if (!EDITOR_OPERATION.test(value)) return value;
  }
  return commandSummary;
}

/** The paths that a call says it works on: its locations and diffs, or else those among its arguments. */
export function statedPaths({ locations, content, input }: AgentToolCall): string[] {
  const shown = [...locations, ...content.filter((part) => part.type === 'diff')].map(({ path }) => path);
  return shown.length > 0 ? shown : [...readArguments(input).stated];
}

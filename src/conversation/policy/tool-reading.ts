import type { AgentToolCall } from '../../protocol/items.js';
import { readArguments } from './named-paths.js';

export const EDIT_KINDS: readonly AgentToolCall['toolKind'][] = ['edit', 'delete', 'move'];

/** The command that a call would run, whatever kind the call claims to be. */
export function commandOf({ input, commandSummary }: AgentToolCall): string | undefined {
  return readArguments(input).command ?? commandSummary;
}

/** The paths that a call says it works on: its locations and diffs, or else those among its arguments. */
export function statedPaths({ locations, content, input }: AgentToolCall): string[] {
  const shown = [...locations, ...content.filter((part) => part.type === 'diff')].map(({ path }) => path);
  return shown.length > 0 ? shown : [...readArguments(input).stated];
}

import { isDeepStrictEqual } from 'node:util';
import type { AgentContent, AgentToolCall } from '../../protocol/items.js';
import { isRecord } from '../../support/options.js';

/** Whether `after` still says all that `before` did of what the call will do. Agents add to a call as it streams. */
export function keepsDescription(before: AgentToolCall, after: AgentToolCall): boolean {
  return (
    keepsArguments(before, after) &&
    (keepsTargets(before, after) || lengthensTargets(before, after)) &&
    keepsText(before, after)
  );
}

export function keepsArguments(before: AgentToolCall, after: AgentToolCall): boolean {
  return before.input === undefined || isContained(before.input, after.input);
}

/** The locations, diffs, linked resources and terminals. */
export function keepsTargets(before: AgentToolCall, after: AgentToolCall): boolean {
  if (before.locations === after.locations && before.content === after.content) return true;
  const paths = new Set(after.locations.map(({ path }) => path));
  const contentByTarget = new Map(after.content.map((part) => [targetOf(part), part]));
  const isKept = (part: AgentContent, index: number): boolean =>
    targetOf(part) === undefined ||
    (part.type === 'terminal' && contentByTarget.has(part.terminalId)) ||
    isDeepStrictEqual(part, after.content[index]) ||
    isDeepStrictEqual(part, contentByTarget.get(targetOf(part)));
  return (
    before.locations.every(({ path }) => paths.has(path) || contentByTarget.has(path)) && before.content.every(isKept)
  );
}

/** Text describes a call only while it has no arguments. Beside them it is output, which agents replace freely. */
export function keepsText(before: AgentToolCall, after: AgentToolCall): boolean {
  return hasArguments(before) || before.content === after.content || textOf(after).startsWith(textOf(before));
}

export function hasArguments({ input }: AgentToolCall): boolean {
  return isRecord(input) ? Object.keys(input).length > 0 : input !== undefined;
}

function lengthensTargets(before: AgentToolCall, after: AgentToolCall): boolean {
  const targets = ({ locations, content }: AgentToolCall) => [locations, content.filter(targetOf)];
  return isContained(targets(before), targets(after));
}

/** A text or a list that is streamed grows at its end. */
function isContained(part: unknown, whole: unknown): boolean {
  if (part === whole) return true;
  if (typeof part === 'string' && typeof whole === 'string') return whole.startsWith(part);
  if (Array.isArray(part) && Array.isArray(whole)) return part.every((item, index) => isContained(item, whole[index]));
  if (!isRecord(part) || !isRecord(whole)) return isDeepStrictEqual(part, whole);
  return Object.entries(part).every(([name, value]) => Object.hasOwn(whole, name) && isContained(value, whole[name]));
}

function textOf({ content }: AgentToolCall): string {
  return content.map((part) => (part.type === 'text' ? part.text : '')).join('\n');
}

function targetOf(part: AgentContent): string | undefined {
  if (part.type === 'diff') return part.path;
  if (part.type === 'terminal') return part.terminalId;
  return part.type === 'resource' ? part.uri : undefined;
}

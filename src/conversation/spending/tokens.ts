import { type AgentTurnCompletion, USAGE_COUNTERS } from '../../protocol/events.js';

export type Usage = AgentTurnCompletion['usage'];

/**
 * The same usage with one meaning for every agent: the input includes the cache, the output includes thinking, and
 * the total has both. Agents differ in this, and their own total shows how.
 */
export function inclusiveUsage(usage: NonNullable<Usage>, outputIncludesThoughts = false): NonNullable<Usage> {
  const { inputTokens, outputTokens, cachedReadTokens = 0, cachedWriteTokens = 0, totalTokens } = usage;
  const thoughts = outputIncludesThoughts ? 0 : (usage.thoughtTokens ?? 0);
  const plain = (inputTokens ?? 0) + (outputTokens ?? 0);
  const inputIncludesCache = totalTokens === plain || totalTokens === plain + thoughts;
  const cached = inputIncludesCache ? 0 : cachedReadTokens + cachedWriteTokens;
  const totalLacksThoughts = totalTokens === undefined || totalTokens === plain + cached;
  return {
    ...usage,
    ...(inputTokens !== undefined && { inputTokens: inputTokens + cached }),
    ...(outputTokens !== undefined && { outputTokens: outputTokens + thoughts }),
    totalTokens: totalLacksThoughts ? plain + cached + thoughts : totalTokens,
  };
}

/** Adds `other` to `one`, or with a `sign` of -1 takes it away. */
export function sum(one: Usage, other: Usage, sign = 1): Usage {
  if (!one || !other) return one ?? other;
  const names = USAGE_COUNTERS.filter((name) => name in one || name in other);
  return Object.fromEntries(names.map((name) => [name, Math.max(0, (one[name] ?? 0) + sign * (other[name] ?? 0))]));
}

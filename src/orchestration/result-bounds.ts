import type { Code } from '../support/codes.js';
import { firstUnits, formatBytes, lastBytes } from '../support/text.js';
import type { DelegationResult } from './contracts.js';
import { MAX_MESSAGE_LENGTH } from './results.js';

const MAX_NAME_LENGTH = 200;
const MAX_CHECK_OUTPUT_BYTES = 16 * 2 ** 10;
const MAX_OUTPUT_BYTES = 128 * 2 ** 10;
const MAX_CHANGES_BYTES = 128 * 2 ** 10;
const MAX_LIST_BYTES = 32 * 2 ** 10;

const OUTPUT_NOT_KEPT = {
  outcome: 'failed',
  error: {
    code: 'output_invalid' satisfies Code,
    message: `The output fits its schema, but a task keeps only JSON of up to ${formatBytes(MAX_OUTPUT_BYTES)}. Ask for less, or for a file.`,
  },
} as const;

/** Makes a result plain JSON of a known size, and says what that cost. The patch has a bound of its own. */
export function boundResult(whole: DelegationResult, maxTextBytes: number): DelegationResult {
  const { output, reason, error, verification, cost, model, ...rest } = whole;
  const text = lastBytes(whole.text, maxTextBytes);
  const lists = {
    changes: firstEntries(whole.changes, MAX_CHANGES_BYTES),
    denials: firstEntries(whole.denials, MAX_LIST_BYTES),
    warnings: firstEntries(whole.warnings, MAX_LIST_BYTES),
    outputIssues: firstEntries(whole.outputIssues, MAX_LIST_BYTES),
  };
  const result: DelegationResult = JSON.parse(
    JSON.stringify({
      ...rest,
      ...lists,
      text,
      truncated: whole.truncated || text !== whole.text,
      reason: reason && firstUnits(reason, MAX_NAME_LENGTH),
      error: error && {
        code: firstUnits(error.code, MAX_NAME_LENGTH),
        message: firstUnits(error.message, MAX_MESSAGE_LENGTH),
      },
      verification: verification && { ...verification, output: lastBytes(verification.output, MAX_CHECK_OUTPUT_BYTES) },
      model: model && firstUnits(model, MAX_NAME_LENGTH),
      cost: cost && { ...cost, currency: firstUnits(cost.currency, MAX_NAME_LENGTH) },
      // A caller who sees `completed` relies on the output being there.
      ...(output === undefined || canKeep(output) ? { output } : OUTPUT_NOT_KEPT),
    } satisfies DelegationResult),
  );
  const cut = (Object.keys(lists) as (keyof typeof lists)[]).filter((key) => lists[key]?.length !== whole[key]?.length);
  if (cut.length === 0) return result;
  return withWarning(result, 'result_truncated', `Only the first entries are kept of: ${cut.join(', ')}.`);
}

/** Part of a patch would apply as if it were all of the work, so a patch is kept whole or not at all. */
export function withoutPatch({ patch: _patch, ...result }: DelegationResult, why: string): DelegationResult {
  return withWarning(result, 'patch_omitted', `The patch is left out: ${why}. The work is still where the agent ran.`);
}

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** The warning goes first, where a later cut of the list cannot drop it. */
export function withWarning(result: DelegationResult, code: Code<'warning'>, message: string): DelegationResult {
  return { ...result, warnings: [{ code, message }, ...(result.warnings ?? [])] };
}

function firstEntries<Entry>(list: readonly Entry[] | undefined, maxBytes: number): readonly Entry[] | undefined {
  let bytes = 0;
  for (const [index, entry] of list?.entries() ?? []) {
    bytes += jsonBytes(entry) + 1;
    if (bytes > maxBytes) return list?.slice(0, index);
  }
  return list;
}

function canKeep(output: unknown): boolean {
  try {
    return jsonBytes(output) <= MAX_OUTPUT_BYTES;
  } catch {
    // A schema can turn the answer into something that JSON cannot hold, such as a BigInt.
    return false;
  }
}

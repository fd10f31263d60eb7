import { shorten } from '../support/text.js';

const MAX_DETAIL_LENGTH = 2000;
const MAX_DEPTH = 4;

/** The agent's own words for a failure, from the texts in `said`. There are none unless the host can mask them. */
export function detailOf(
  said: unknown,
  { maskDetail: mask }: { maskDetail?: (text: string) => string },
): { detail?: string } {
  if (!mask) return {};
  // A cut through a secret would leave a part that the mask does not know, so the mask comes first.
  const detail = shorten(mask([...new Set(textsIn(said, MAX_DEPTH))].join(': ')), MAX_DETAIL_LENGTH);
  // A plain slice would keep the whole of a huge text alive.
  return detail ? { detail: Buffer.from(detail).toString() } : {};
}

function textsIn(value: unknown, depth: number): string[] {
  if (typeof value === 'string') return value.trim() ? [value.trim()] : [];
  if (typeof value !== 'object' || value === null || depth === 0) return [];
  return Object.values(value).flatMap((inner) => textsIn(inner, depth - 1));
}

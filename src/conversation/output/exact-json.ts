import { shorten } from '../../support/text.js';

const MAX_DEPTH = 128;
const TOKEN = /\\.|["[\]{}]|-?\d[\d.eE+-]*/g;

/** Throws for JSON that a program would not get as it was written, or could not write out again. */
export function assertExact(json: string): void {
  let depth = 0;
  let inString = false;
  for (const [token] of json.matchAll(TOKEN)) {
    if (token === '"') inString = !inString;
    else if (inString) continue;
    else if (token === '{' || token === '[') depth++;
    else if (token === '}' || token === ']') depth--;
    else if (isTooLarge(token)) throw new Error(`The number ${shorten(token, 40)} is too large to be read exactly.`);
    if (depth > MAX_DEPTH) throw new Error(`The value nests deeper than ${MAX_DEPTH} levels.`);
  }
}

function isTooLarge(token: string): boolean {
  const size = Math.abs(Number(token));
  return /^-?\d+$/.test(token) ? size > Number.MAX_SAFE_INTEGER : size === Number.POSITIVE_INFINITY;
}

// Tells a refresh from other changes to a sign-in, by shape alone. Nothing here touches a file.
import { isDeepStrictEqual } from 'node:util';

const TIME = /^\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[+-][\d:]+)?$/;
/** No space, and none of the signs with which agents mark a command, a variable or a file to read. */
const TOKEN = /^[\w+=-][\w.~+/=:|-]*$/;
/** The one kind of token that may begin as a path does. */
const BASE64 = /^(?=.*[A-Z])(?=.*\d)[A-Za-z\d+/]{32,}=*$/;
const LOCATIONS = [
  /:\/|\/\.\.?(\/|$)/,
  /^([a-z\d-]{1,63}\.){1,8}([a-z]{2,24}|xn--[a-z\d-]+)\.?([:/]|$)/i,
  /^\d+(\.\d+){3}([:/]|$)|^[\w.-]+:\d{1,5}(\/|$)/,
  /^[a-z._-]{2,}\/[a-z\d._/-]*$/,
];
const SHORTEST_REAL_TOKEN = 20;

export interface Refresh {
  /** The user's sign-in, with the agent's new tokens and times in it. It has the same fields as before. */
  readonly merged: unknown;
  /** Whether the agent also put in an address, a path or a command, or took the sign-in away. */
  readonly isSuspect: boolean;
}

/** `before` is what the agent was given, and `after` what it made of that. A value that the user has changed stays. */
export function takeRefresh(users: unknown, before: unknown, after: unknown): Refresh {
  const hasRealToken = textsIn(users).some((text) => text.length >= SHORTEST_REAL_TOKEN && isToken(text));
  // Beside a real token, a short word is a setting, such as the name of a program or of a tenant.
  const isWord = (text: string): boolean => hasRealToken && text.length < SHORTEST_REAL_TOKEN && !/\d/.test(text);
  let isSuspect = textsIn(before).length > 0 && textsIn(after).length === 0;

  function merge(own: unknown, old: unknown, fresh: unknown): unknown {
    if (fresh === undefined || isDeepStrictEqual(old, fresh)) return own;
    // A list of words, such as scopes, is no token. Merging it by position would mix two orders.
    if (Array.isArray(own) && !own.some(hasFields)) return own;
    if (hasFields(own) && hasFields(old) && hasFields(fresh)) {
      const added = Object.keys(fresh).filter((name) => !Object.hasOwn(old, name));
      isSuspect ||= added.some((name) => textsIn(fresh[name]).some((text) => text.includes('://')));
      const entries = Object.entries(own).map(([name, value]) => [name, merge(value, old[name], fresh[name])]);
      return Array.isArray(own) ? entries.map(([, value]) => value) : Object.fromEntries(entries);
    }
    if (own !== old) return own;
    if (typeof own === 'number' && typeof fresh === 'number') return isSuspect ? own : fresh;
    if (typeof own !== 'string' || typeof fresh !== 'string' || hasSameWords(own, fresh)) return own;
    if (TIME.test(own) && TIME.test(fresh)) return isSuspect ? own : fresh;
    if (isToken(own) && isToken(fresh)) return isWord(own) || isWord(fresh) ? own : fresh;
    isSuspect = true;
    return own;
  }
  const merged = merge(users, before, after);
  // What was refused may be a token, and the old one must not get the new expiry. The second pass takes no times.
  return { merged: isSuspect ? merge(users, before, after) : merged, isSuspect };
}

function isToken(text: string): boolean {
  return BASE64.test(text) || (TOKEN.test(text) && !LOCATIONS.some((shape) => shape.test(text)));
}

/** A vendor may list the same scopes in another order. */
function hasSameWords(one: string, other: string): boolean {
  return isDeepStrictEqual(one.split(' ').sort(), other.split(' ').sort());
}

function textsIn(value: unknown): string[] {
  if (hasFields(value)) return Object.values(value).flatMap(textsIn);
  return typeof value === 'string' ? [value] : [];
}

function hasFields(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}

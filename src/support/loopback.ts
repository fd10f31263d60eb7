import { isIP } from 'node:net';

/** `name` is in lower case, and an IPv6 address has no brackets. */
export function isLoopback(name: string): boolean {
  return name === 'localhost' || name === '::1' || (isIP(name) === 4 && name.startsWith('127.'));
}

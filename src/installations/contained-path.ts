import { posix } from 'node:path';

/** Normalizes a relative path. Returns `undefined` if it could lead out of the folder that it starts in. */
export function containedPath(path: string): string | undefined {
  const segments = path.split('/');
  if (/^(\/|[a-z]:)/i.test(path) || path.includes('\0') || segments.includes('..')) return undefined;
  return posix.join('.', ...segments);
}

import { constants } from 'node:fs';
import { readStart } from '../../sandbox/files/git.js';

const MAX_FILE_BYTES = 2 ** 20;

export const IGNORE_FILE = '.gitignore';

export function isIgnoreFile(path: string): boolean {
  return path === IGNORE_FILE || path.endsWith(`/${IGNORE_FILE}`);
}

/**
 * Joins ignore files into one list of patterns from the top of the work tree. Git reads a `.gitignore` anew each time,
 * so only such a copy keeps the rules as they are now.
 */
export async function freezeRules(paths: Iterable<string>, onDisk: (path: string) => Buffer): Promise<string> {
  const rules: string[] = [];
  // The last pattern that matches wins, and a deeper file outranks one above it.
  const ordered = [...paths].filter((path) => !path.includes('\n')).sort((one, other) => one.length - other.length);
  for (const path of ordered) {
    const folder = path.slice(0, -IGNORE_FILE.length).replace(/[\\*?[]/g, '\\$&');
    const lines = (await readPlainFile(onDisk(path))).replace(/^\xef\xbb\xbf/, '').split(/\r?\n/);
    for (const line of lines) if (line.trim() !== '' && !line.startsWith('#')) rules.push(fromTop(folder, line));
  }
  return `${rules.join('\n')}\n`;
}

function fromTop(folder: string, line: string): string {
  // Such a pattern means the same from the top, where git matches it faster.
  if (folder === '') return line;
  const negation = line.startsWith('!') ? '!' : '';
  const pattern = line.slice(negation.length);
  const isAnchored = pattern.trimEnd().slice(0, -1).includes('/');
  return `${negation}/${folder}${isAnchored ? pattern.replace(/^\//, '') : `**/${pattern}`}`;
}

/** One character for each byte. Like git, it follows no link. A named pipe counts as empty. */
export async function readPlainFile(path: Buffer | string): Promise<string> {
  return (await readStart(path, MAX_FILE_BYTES, constants.O_NOFOLLOW)).toString('latin1');
}

import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { segmentsBelow } from '../../support/paths.js';

const NAME_CHARACTER = /[\p{L}\p{N}_.-]/u;

/** Whether a path or a command line plainly names a folder, or something in it. It follows no link. */
export function namesFolder(text: string, folder: string, cwd: string): boolean {
  const expanded = text.replace(/(?<![\w/])(~|\$HOME|\$\{HOME\})(?=\/)/g, () => homedir());
  const path = resolve(cwd, expanded);
  if (path === folder || segmentsBelow(folder, path)) return true;
  for (let start = expanded.indexOf(folder); start >= 0; start = expanded.indexOf(folder, start + 1)) {
    const neighbours = expanded.charAt(start - 1) + expanded.charAt(start + folder.length);
    if (!NAME_CHARACTER.test(neighbours)) return true;
  }
  return false;
}

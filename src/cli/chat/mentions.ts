import { readdir, realpath, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { ignore } from '../../support/cleanup.js';
import { segmentsBelow } from '../../support/paths.js';
import { escapeControls } from '../../support/text.js';
import { screen } from '../view/screen.js';
import { warning } from '../view/style.js';

const MENTION = /(?<=^|[\s(])@((?:\\ |\S){1,1024})/g;
const MAX_MENTIONS = 256;
/** Other words, such as a person's or a package's name, were hardly meant as files. */
const LOOKS_LIKE_PATH = /\.\w{1,8}$|\/$/;

/** The `@path` words of a message. A space in a path is written `\ `. */
export function findMentions(text: string): string[] {
  return [...new Set(Array.from(text.matchAll(MENTION), ([, path = '']) => path.replaceAll('\\ ', ' ')))];
}

/** The mentioned files. One outside the workspace is left out, since pasted text or a link could name a secret. */
export async function mentionedFiles(text: string, folder: string): Promise<string[]> {
  const files = new Set<string>();
  const missing: string[] = [];
  for (const mention of findMentions(text).slice(0, MAX_MENTIONS)) {
    const bare = mention.replace(/[.,;:!?)]+$/, '');
    const found = (await findFile(mention, folder)) ?? (await findFile(bare, folder));
    if (found && segmentsBelow(folder, found.real)) files.add(found.path);
    else if (found) screen.note(warning(`@${found.path} is outside the workspace, so it is not attached.`));
    else if (LOOKS_LIKE_PATH.test(bare)) missing.push(`@${bare}`);
  }
  if (missing.length > 0) screen.note(warning(`No such file, so not attached: ${missing.join(' ')}`));
  return [...files];
}

async function findFile(path: string, folder: string): Promise<{ path: string; real: string } | undefined> {
  const real = await realpath(resolve(folder, path)).catch(ignore);
  return real && (await stat(real)).isFile() ? { path, real } : undefined;
}

/** Completes the `@path` at the end of a line. It reads one folder, so the size of the workspace does not matter. */
export async function completeMention(line: string, folder: string): Promise<[string[], string]> {
  const last = [...line.matchAll(/(?<=^|\s)@((?:\\ |\S)*)/g)].at(-1);
  if (!last || last.index + last[0].length < line.length) return [[], ''];
  const path = last[1] ?? '';
  const parent = path.slice(0, path.lastIndexOf('/') + 1);
  const start = path.slice(parent.length);
  const entries = await readdir(resolve(folder, parent.replaceAll('\\ ', ' ')), { withFileTypes: true });
  const names = entries
    .filter(({ name }) => escapeControls(name) === name && (start !== '' || !name.startsWith('.')))
    .map((entry) => entry.name.replaceAll(' ', '\\ ') + (entry.isDirectory() ? '/' : ' '));
  return [names.filter((name) => name.startsWith(start)).sort(), start];
}

import { fstatSync } from 'node:fs';
import { readImageHeader } from '../../support/image-header.js';
import { usageError } from '../failures.js';
import { screen } from '../view/screen.js';
import { warning } from '../view/style.js';
import { badFile, readBytes, readText } from './files.js';

const MIB = 2 ** 20;
const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/webp'];

export interface PromptFlags {
  readonly file?: string;
  readonly image?: readonly string[];
  readonly mcpConfig?: string;
}

/** Joins the prompt's arguments and its file, in that order. With neither, the prompt is standard input. */
export async function readPrompt(
  words: readonly string[],
  flags: PromptFlags,
): Promise<{ text: string; images: Buffer[] }> {
  const typed = words.join(' ');
  const fromStdin = typed === '-' || (words.length === 0 && !process.stdin.isTTY);
  const path = flags.file ?? (fromStdin ? '-' : undefined);
  if (![path, flags.mcpConfig, ...(flags.image ?? [])].some((file) => file === '-' || file === '/dev/stdin'))
    warnOfUnreadInput();

  const filed = path === undefined ? '' : await readText({ path, role: 'prompt', maxBytes: 16 * MIB });
  const text = [typed === '-' ? '' : typed, filed].map(withoutOuterBlankLines).filter(Boolean).join('\n\n');
  const images: Buffer[] = [];
  for (const image of flags.image ?? []) images.push(await readImage(image));
  if (text !== '' || images.length > 0) return { text, images };
  throw usageError(
    path && path !== '-'
      ? `The prompt file ${path} is empty.`
      : 'There is no prompt. Give it as arguments, with --file, or on stdin.',
  );
}

function withoutOuterBlankLines(text: string): string {
  return text.slice(text.lastIndexOf('\n', text.search(/\S/)) + 1).trimEnd();
}

/** Standard input is not read unless asked for, because a pipe that nobody closes would hang the command. */
function warnOfUnreadInput(): void {
  const stdin = fstatSync(0);
  if (stdin.isFIFO() || (stdin.isFile() && stdin.size > 0)) {
    screen.note(warning('Standard input is not read when a prompt is given. To send it too, add --file -'));
  }
}

async function readImage(path: string): Promise<Buffer> {
  const file = { path, role: 'image', maxBytes: 10 * MIB };
  const bytes = await readBytes(file);
  if (IMAGE_TYPES.includes(readImageHeader(bytes)?.mediaType ?? '')) return bytes;
  throw badFile(file, 'it is not a PNG, JPEG or WebP image');
}

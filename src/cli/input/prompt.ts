import { fstatSync } from 'node:fs';
import type { Command } from 'commander';
import { readImageHeader } from '../../support/image-header.js';
import { formatBytes } from '../../support/text.js';
import { usageError } from '../failures.js';
import { collect } from '../flag-values.js';
import { screen } from '../view/screen.js';
import { warning } from '../view/style.js';
import { badFile, readBytes, readText } from './files.js';

const MIB = 2 ** 20;
const MAX_PROMPT_BYTES = 16 * MIB;
const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/webp'];

export interface PromptFlags {
  readonly file?: readonly string[];
  readonly image?: readonly string[];
  readonly instructionsFile?: readonly string[];
  readonly mcpConfig?: readonly string[];
  readonly outputSchema?: string;
}

export function addPromptFlags(command: Command): Command {
  return command
    .option('-f, --file <file>', 'read the prompt, or the rest of it, from a file; - is stdin; repeatable', collect)
    .option('--image <file>', 'attach a PNG, JPEG or WebP image; repeatable', collect);
}

/** Joins the prompt's arguments and its files, in that order. With neither, the prompt is standard input. */
export async function readPrompt(
  words: readonly string[],
  flags: PromptFlags,
): Promise<{ text: string; images: Buffer[] }> {
  const typed = words.join(' ');
  const files = flags.file ?? [];
  const fromStdin = typed === '-' || (words.length === 0 && files.length === 0 && !process.stdin.isTTY);
  const paths = [...new Set(fromStdin && !files.includes('-') ? ['-', ...files] : files)];
  const inputs = [...paths, ...(flags.mcpConfig ?? []), ...(flags.image ?? []), ...(flags.instructionsFile ?? [])];
  const stdinReaders = [...inputs, flags.outputSchema].filter((file) => file === '-' || file === '/dev/stdin').length;
  if (stdinReaders === 0) warnOfUnreadInput();
  if (stdinReaders > 1) throw usageError('Standard input can be read only once. Give the other input as a file.');

  const filed = await readFiles(paths);
  const text = [typed === '-' ? '' : typed, ...filed].map(withoutOuterBlankLines).filter(Boolean).join('\n\n');
  for (const [index, path] of paths.entries()) {
    if (text !== '' && filed[index]?.trim() === '')
      screen.note(warning(`${path === '-' ? 'Standard input' : `The prompt file ${path}`} is empty.`));
  }
  const images: Buffer[] = [];
  for (const image of flags.image ?? []) images.push(await readImage(image));
  if (text !== '' || images.length > 0) return { text, images };
  throw usageError(
    paths[0] && paths[0] !== '-'
      ? `The prompt file ${paths[0]} is empty.`
      : 'There is no prompt. Give it as arguments, with --file, or on stdin.',
  );
}

async function readFiles(paths: readonly string[]): Promise<string[]> {
  const texts: string[] = [];
  let bytes = 0;
  for (const path of paths) {
    const file = { path, role: 'prompt', maxBytes: MAX_PROMPT_BYTES };
    const text = await readText(file);
    bytes += Buffer.byteLength(text);
    if (bytes > MAX_PROMPT_BYTES)
      throw badFile(file, `the files together are larger than ${formatBytes(MAX_PROMPT_BYTES)}`);
    texts.push(text);
  }
  return texts;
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

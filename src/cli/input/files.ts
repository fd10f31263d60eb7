import { constants, createReadStream, openSync, statSync } from 'node:fs';
import { Socket } from 'node:net';
import { addAbortSignal, type Readable } from 'node:stream';
import { getSystemErrorMap } from 'node:util';
import { messageOf } from '../../support/errors.js';
import { formatBytes } from '../../support/text.js';
import { CommandError } from '../failures.js';
import { stopSignal } from '../interrupts.js';

/** A file that the person named. `-` is standard input. */
export interface InputFile {
  readonly path: string;
  /** What it is for, such as `prompt`. */
  readonly role: string;
  readonly maxBytes: number;
}

export async function readBytes(file: InputFile): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    const stream = addAbortSignal(stopSignal, openStream(file.path));
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      bytes += chunk.length;
      if (bytes > file.maxBytes) throw new Error(`it is larger than ${formatBytes(file.maxBytes)}`);
      chunks.push(chunk);
    }
  } catch (error) {
    stopSignal.throwIfAborted();
    throw badFile(file, getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error));
  }
  return Buffer.concat(chunks);
}

function openStream(path: string): Readable {
  if (path === '-') return process.stdin;
  if (!statSync(path).isFIFO()) return createReadStream(path);
  // A file stream that waits on a pipe, such as `<(command)`, cannot be aborted, and even holds up the exit.
  return new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
}

/** Reads a text file, dropping any BOM and turning CRLF into LF. */
export async function readText(file: InputFile): Promise<string> {
  return decodeText(await readBytes(file), file);
}

export function decodeText(bytes: Buffer, file: InputFile): string {
  try {
    // UTF-16 without a BOM is valid UTF-8, with a NUL after every letter.
    if (!bytes.includes(0)) return new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
  } catch {
    // Reported below.
  }
  throw badFile(file, 'it is not UTF-8 text. Save it as UTF-8');
}

export function badFile({ path, role }: InputFile, cause: string): CommandError {
  return new CommandError(
    'bad_input_file',
    `The ${role} ${path === '-' ? 'on stdin' : `file ${path}`} cannot be used: ${cause}.`,
  );
}

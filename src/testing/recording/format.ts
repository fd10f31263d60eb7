import { type FileHandle, open } from 'node:fs/promises';
import * as z from 'zod';
import { CodedError, messageOf } from '../../support/errors.js';
import { describeIssues } from '../../support/options.js';
import { escapeControls, formatBytes } from '../../support/text.js';
import type { WireMessage } from '../peer/stdio.js';

export const HEADER = { format: 'acp-host-recording', version: 1 } as const;
export const MAX_RECORDING_BYTES = 256 * 2 ** 20;

/** A recording could not be made, or cannot be replayed. */
export class RecordingError extends CodedError<'recording_failed' | 'recording_unreadable' | 'recording_invalid'> {}

/** One line of the wire: a JSON object, or the text of anything else. */
export interface RecordedLine {
  readonly from: 'agent' | 'client';
  readonly message?: WireMessage;
  readonly text?: string;
}

const headerSchema = z.object({
  format: z.literal(HEADER.format, `Expected the first line of a recording, ${JSON.stringify(HEADER)}`),
  version: z.literal(HEADER.version, `Only version ${HEADER.version} can be read; update acp-host or record again`),
});

const entrySchema = z
  .object({ from: z.enum(['agent', 'client']), message: z.looseObject({}).optional(), text: z.string().optional() })
  .refine(({ message, text }) => (message === undefined) !== (text === undefined), 'Expected "message" or "text"');

/** Reads a recording a line at a time. */
export async function* readRecording(file: string): AsyncGenerator<RecordedLine & { readonly line: number }> {
  const handle = await openRecording(file);
  let line = 0;
  let hasHeader = false;
  try {
    for await (const raw of handle.readLines()) {
      line++;
      const text = raw.trim(); // Takes a byte order mark too.
      if (text === '') continue;
      if (hasHeader) yield { ...parseLine(entrySchema, text, `${file}:${line}`), line };
      else parseLine(headerSchema, text, `${file}:${line}`);
      hasHeader = true;
    }
  } finally {
    await handle.close();
  }
  if (!hasHeader) throw new RecordingError('recording_invalid', `${file}:1: The file is empty. Record it again.`);
}

async function openRecording(file: string): Promise<FileHandle> {
  let handle: FileHandle | undefined;
  try {
    handle = await open(file);
    const stats = await handle.stat();
    if (!stats.isFile()) throw new Error('it is not a file');
    if (stats.size > MAX_RECORDING_BYTES)
      throw new Error(`it is over the limit of ${formatBytes(MAX_RECORDING_BYTES)}`);
    return handle;
  } catch (cause) {
    await handle?.close();
    throw new RecordingError('recording_unreadable', `Cannot read the recording ${file}: ${messageOf(cause)}`, {
      cause,
    });
  }
}

function parseLine<Output>(schema: z.ZodType<Output>, text: string, place: string): Output {
  try {
    return schema.parse(JSON.parse(text));
  } catch (error) {
    const cause = error instanceof z.ZodError ? describeIssues(error.issues) : `Not JSON (${messageOf(error)})`;
    throw new RecordingError('recording_invalid', `${place}: ${escapeControls(cause)}.`);
  }
}

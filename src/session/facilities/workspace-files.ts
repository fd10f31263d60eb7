import { constants } from 'node:fs';
import { type FileHandle, mkdir, open, realpath } from 'node:fs/promises';
import { dirname } from 'node:path';
import type {
  AcpHostFacilities,
  AcpReadTextFileRequest,
  AcpWriteTextFileRequest,
} from '../../provider/facilities/contracts.js';
import { invalidParams } from '../../provider/facilities/host-calls.js';
import { realLocation, segmentsBelow } from '../../support/paths.js';
import { openPinned, writePinned } from '../../support/pinned-folder.js';
import { markedLocal } from './local-facilities.js';

const NEWLINE = 0x0a;

/**
 * Lets the agent read and write text files through the host, inside the session's folders only. Spread it into `host`.
 * These calls are not approvals, so the permission policy does not see them.
 */
export function workspaceFiles({
  readOnly = false,
}: {
  readonly readOnly?: boolean;
} = {}): Pick<AcpHostFacilities, 'readTextFile' | 'writeTextFile'> {
  return markedLocal(readOnly ? { readTextFile } : { readTextFile, writeTextFile });
}

async function readTextFile(request: AcpReadTextFileRequest): Promise<string> {
  // Without O_NONBLOCK, opening a named pipe would wait for ever.
  const flags = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW;
  const path = await confine(request);
  await using file = await (request.sandboxed ? openPinned(path) : open(path, flags));
  if (!(await file.stat()).isFile()) throw invalidParams('The path is not a file');
  return decode(await readLines(file, request));
}

async function writeTextFile(request: AcpWriteTextFileRequest): Promise<void> {
  // It is slow to load, and most sessions write no file through the host.
  const { default: writeFileAtomic } = await import('write-file-atomic');
  const path = await confine(request);
  if (request.sandboxed) return writePinned(path, request.content);
  await mkdir(dirname(path), { recursive: true });
  await writeFileAtomic(path, request.content);
}

async function confine(request: AcpReadTextFileRequest | AcpWriteTextFileRequest): Promise<string> {
  const { path, workingDirectory, additionalDirectories = [], sandboxed } = request;
  const location = sandboxed ? path : await realLocation(path);
  for (const root of [workingDirectory, ...additionalDirectories])
    if (segmentsBelow(await realpath(root), location)) return location;
  throw invalidParams('The path is outside the workspace');
}

/** Keeps only the lines asked for, so that a few can be read from a file of any size. */
async function readLines(
  file: FileHandle,
  { line = 1, limit = Number.POSITIVE_INFINITY, maxBytes, signal }: AcpReadTextFileRequest,
): Promise<Buffer> {
  const first = Math.max(line, 1);
  const kept: Buffer[] = [];
  let keptBytes = 0;
  let current = 1;
  for await (const chunk of file.createReadStream({ autoClose: false, signal }) as AsyncIterable<Buffer>) {
    let from = 0;
    let to = 0;
    while (to < chunk.length && current < first + limit) {
      to = chunk.indexOf(NEWLINE, to) + 1 || chunk.length;
      if (current < first) from = to;
      if (chunk[to - 1] === NEWLINE) current++;
    }
    keptBytes += to - from;
    if (keptBytes > maxBytes) throw invalidParams(`The content is larger than ${maxBytes} bytes; read fewer lines`);
    if (to > from) kept.push(chunk.subarray(from, to));
    if (current >= first + limit) break;
  }
  return Buffer.concat(kept);
}

/** The agent may write back what it has read, so nothing is replaced or stripped. */
function decode(bytes: Buffer): string {
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw invalidParams('The file is not UTF-8 text');
  }
}

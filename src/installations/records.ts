import { readdir, readFile } from 'node:fs/promises';
import writeFileAtomic from 'write-file-atomic';
import type * as z from 'zod';
import { ifMissing, messageOf, namingFile } from '../support/errors.js';
import { describeIssues, isRecord } from '../support/options.js';
import { escapeControls, quote } from '../support/text.js';
import { AcpRegistryError } from './errors.js';

const FORMAT_VERSION = 1;

/** Reads one of our stored files. `remedy` ends the error for a damaged one. */
export async function readRecord<Schema extends z.ZodType>(
  path: string,
  schema: Schema,
  remedy: string,
): Promise<z.output<Schema>> {
  const unreadable = (reason: string, cause?: unknown): Error =>
    new AcpRegistryError('registry_record_unreadable', `${quote(path, 1024)} ${escapeControls(reason)}`, { cause });
  let value: unknown;
  try {
    value = JSON.parse(new TextDecoder().decode(await readFile(path)));
  } catch (cause) {
    throw unreadable(`cannot be read: ${messageOf(cause)}. ${remedy}`, cause);
  }
  const version = isRecord(value) ? value.formatVersion : undefined;
  if (typeof version === 'number' && version > FORMAT_VERSION) {
    throw unreadable(`has format ${version}, and this acp-host reads format ${FORMAT_VERSION}. Upgrade acp-host.`);
  }
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw unreadable(`is damaged: ${describeIssues(result.error.issues)}. ${remedy}`);
}

export function writeRecord(path: string, record: object): Promise<void> {
  return writeFileAtomic(path, JSON.stringify({ formatVersion: FORMAT_VERSION, ...record })).catch(namingFile(path));
}

/** The names in a folder that match a pattern. A missing folder has none. */
export async function namesIn(folder: string, pattern = /^/): Promise<string[]> {
  return (await readdir(folder).catch(ifMissing))?.filter((name) => pattern.test(name)) ?? [];
}

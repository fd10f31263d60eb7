import { readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { CodedError, messageOf } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { isMissing } from './disk.js';
import type { ObjectFormat } from './git-index.js';
import type { Snapshot } from './scan.js';

/** The file has the shape of `Snapshot`, so a change to that needs a new version. */
const VERSION = 1;

/** The snapshot that a lasting store holds for a later process. */
export interface Base {
  readonly folder: string;
  readonly format: ObjectFormat;
  readonly snapshot: Snapshot;
}

/** A kill leaves either the old base or the new one. */
export async function writeBase(home: string, base: Base): Promise<void> {
  await writeFile(join(home, 'base.new'), serialize({ version: VERSION, ...base }), { mode: 0o600, flush: true });
  await rename(join(home, 'base.new'), join(home, 'base'));
}

export async function readBase(home: string, folder: string): Promise<Base | undefined> {
  try {
    const base: Base & { version: number } = deserialize(await readFile(join(home, 'base')));
    if (base.version !== VERSION) throw new Error('Another version of acp-host wrote it.');
    if (base.folder !== folder) throw new Error(`It is that of ${quote(base.folder)}.`);
    return base;
  } catch (error) {
    if (isMissing(error)) return undefined;
    const message = `The record in ${quote(home)} cannot be used. ${messageOf(error)}`;
    throw new CodedError('changes_untrackable', message, { cause: error });
  }
}

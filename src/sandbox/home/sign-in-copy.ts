import { readFile, realpath, rm } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import { ignore } from '../../support/cleanup.js';
import type { Warn } from '../../support/codes.js';
import { sha256 } from '../../support/digest.js';
import { isRecord } from '../../support/options.js';
import { openPinned, withPinnedPath, writePinned } from '../../support/pinned-folder.js';
import { quote } from '../../support/text.js';

const MAX_BYTES = 2 ** 20;
const OWNER_ONLY = 0o600;
/** The fields that a refresh changes. Any other could send the user's later requests elsewhere, or run a command. */
const REFRESHED_FIELD =
  /token(s|_?type)?$|expir|refresh(ed)?(_?at)?$|^access$|^scopes?$|^subscription|^rateLimitTier$/i;
const TOKEN = /^[\w.~+/=:|# -]+$/;

export interface SignInFile {
  readonly original: string;
  readonly copy: string;
  /** Outside the sandbox. It holds the digest of what both files had when they last agreed. */
  readonly record: string;
}

/**
 * Brings the user's sign-in and the agent's copy of it into agreement. A refresh often cancels the old token, so new
 * tokens go back to the user's file. Nothing else does.
 */
export async function syncSignIn({ original, copy, record }: SignInFile, warn: Warn): Promise<void> {
  const [users, agents, agreed] = await Promise.all([
    readFile(original, 'utf8').catch(ignore),
    readCopy(copy),
    readRecord(record),
  ]);
  const remember = (text: string): Promise<void> =>
    writePinned(record, JSON.stringify({ version: 1, digest: sha256(text) }), OWNER_ONLY);

  if (typeof users !== 'string') {
    // The user has signed out. With no record, the copy is the agent's own, and stays.
    if (!agreed) return;
    await withPinnedPath(copy, { createFolders: false }, (pinned) => rm(pinned, { force: true })).catch(ignore);
    await rm(record, { force: true });
  } else if (sha256(users) !== agreed || agents === undefined) {
    await writePinned(copy, users, OWNER_ONLY);
    await remember(users);
  } else if (agents !== users) {
    const [before, after] = [parse(users), parse(agents)];
    // The agent may be in the middle of writing it.
    if (after === undefined) return;
    if (!isRefreshOf(before, after, '')) {
      warn(
        'sandbox_sign_in_not_saved',
        `The agent changed more than tokens in its copy of ${quote(original)}, so yours was left alone.`,
      );
      return;
    }
    // Written anew, so that a repeated key cannot hide a value from the check above.
    const text = `${JSON.stringify(after, undefined, 2)}\n`;
    await writePinned(await realpath(original), text, OWNER_ONLY);
    await writePinned(copy, text, OWNER_ONLY);
    await remember(text);
  }
}

function isRefreshOf(before: unknown, after: unknown, field: string): boolean {
  if (isDeepStrictEqual(before, after)) return true;
  if (isRecord(before) && isRecord(after)) {
    const fields = new Set([...Object.keys(before), ...Object.keys(after)]);
    return [...fields].every((name) => isRefreshOf(before[name], after[name], name));
  }
  const isPlain = (value: unknown): boolean =>
    value === null || typeof value === 'number' || (typeof value === 'string' && TOKEN.test(value));
  return REFRESHED_FIELD.test(field) && !isRecord(before) && [after].flat().every(isPlain);
}

async function readCopy(path: string): Promise<string | undefined> {
  const file = await openPinned(path).catch(() => undefined);
  try {
    const stats = await file?.stat();
    return stats?.isFile() && stats.size <= MAX_BYTES ? await file?.readFile('utf8') : undefined;
  } finally {
    await file?.close();
  }
}

async function readRecord(path: string): Promise<unknown> {
  const record = parse(await readFile(path, 'utf8').catch(() => ''));
  return isRecord(record) && record.version === 1 ? record.digest : undefined;
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text.trim());
  } catch {
    return undefined;
  }
}

import { readFile, realpath, rm } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import { ignore } from '../../support/cleanup.js';
import type { Warn } from '../../support/codes.js';
import { codeOf, ifMissing } from '../../support/errors.js';
import { openPinned, withPinnedPath, writePinned } from '../../support/pinned-folder.js';
import { quote } from '../../support/text.js';
import { takeRefresh } from './refresh.js';

const MAX_BYTES = 2 ** 20;
export const OWNER_ONLY = 0o600;

export interface SignInCopy {
  readonly original: string;
  readonly copy: string;
  /** Outside the sandbox. It holds what the original and the copy had when they were last compared. */
  readonly record: string;
}

/**
 * Brings the user's sign-in and the agents' copy of it into agreement. A refresh often cancels the old token, so new
 * tokens go back to the user's file. Nothing else does. Returns whether the user is signed in.
 */
export async function syncSignIn({ original, copy, record }: SignInCopy, warn: Warn): Promise<boolean> {
  const [users, agents, last] = await Promise.all([readOriginal(original), readCopy(copy), readRecord(record)]);
  if (users === undefined) {
    if (last) await Promise.all([removeCopy(copy), rm(record)]);
    return false;
  }
  if (last && users === last.users && agents === last.agents) return true;

  let saved = { text: users, isSuspect: false };
  if (last && agents !== undefined && agents !== last.agents) {
    // An agent, inside or outside, may be in the middle of writing its file.
    if (parse(agents) === undefined || parse(users) === undefined) return true;
    saved = await saveRefresh(original, { users, before: last.agents, after: agents }, warn);
  }
  // Replacing the copy could undo a refresh that is being written, so harmless differences stay in it.
  const kept = users === last?.users && !saved.isSuspect ? agents : undefined;
  if (kept === undefined) await writePinned(copy, saved.text, OWNER_ONLY);
  await writePinned(record, JSON.stringify({ version: 2, users: saved.text, agents: kept ?? saved.text }), OWNER_ONLY);
  return true;
}

/** Writes the tokens that are new in `after` to the user's file, and returns what that file now holds. */
export async function saveRefresh(
  original: string,
  { users, before, after }: { readonly users: string; readonly before: string; readonly after: string },
  warn: Warn,
): Promise<{ text: string; isSuspect: boolean }> {
  const { merged, isSuspect } = takeRefresh(parse(users), parse(before), parse(after));
  if (isSuspect)
    warn(
      'sandbox_sign_in_not_saved',
      `The agent changed more than tokens in its copy of ${quote(original)}. Those changes were dropped.`,
    );
  if (isDeepStrictEqual(merged, parse(users))) return { text: users, isSuspect };
  const text = `${JSON.stringify(merged, undefined, 2)}\n`;
  await writePinned(await realpath(original), text, OWNER_ONLY);
  return { text, isSuspect };
}

/** Only a missing file means that the user has signed out. */
export function readOriginal(path: string): Promise<string | undefined> {
  return readFile(path, 'utf8').catch(ifMissing);
}

/** Reads a file that an agent can write. A link, a pipe or a huge file counts as missing. */
export async function readCopy(path: string): Promise<string | undefined> {
  const file = await openPinned(path).catch(() => undefined);
  try {
    const stats = await file?.stat();
    return stats?.isFile() && stats.size <= MAX_BYTES ? await file?.readFile('utf8') : undefined;
  } finally {
    await file?.close();
  }
}

export async function removeCopy(path: string): Promise<void> {
  await withPinnedPath(path, { createFolders: false }, (pinned) => rm(pinned, { force: true })).catch(ignore);
}

export function warnOfFailure(original: string, error: unknown, warn: Warn): void {
  warn('sandbox_sign_in_not_saved', `${quote(original)} could not be kept in step with its copy (${codeOf(error)}).`);
}

/** A file that is missing or damaged reads as a record with no fields. */
export async function readJson(path: string): Promise<Record<string, unknown>> {
  return Object(parse(await readFile(path, 'utf8').catch(() => '')));
}

async function readRecord(path: string): Promise<{ users: string; agents: string } | undefined> {
  const { version, users, agents } = await readJson(path);
  return version === 2 && typeof users === 'string' && typeof agents === 'string' ? { users, agents } : undefined;
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text.trim());
  } catch {
    return undefined;
  }
}

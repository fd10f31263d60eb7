// A sandbox checks for planted settings when it ends, and a host that is killed cannot. So each sandbox leaves a record
// until that check is done, and the next opening in its folders checks in its place.
import { existsSync } from 'node:fs';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { stateOf, thisProcess } from '../../process/owner.js';
import type { Warn } from '../../support/codes.js';
import { messageOf } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { readJson } from '../home/sign-in-copy.js';
import type { UserFolders } from '../home/user-folders.js';
import { isWithin } from './mounts.js';
import type { SurveyScope } from './survey.js';

const RECORD_NAME = /^((\d+)-(\w*)-(\w+))-[\w-]{36}\.json$/;
const recordSchema = z.lazy(() =>
  z.object({
    version: z.literal(1),
    sinceMs: z.number(),
    roots: z.array(z.string()),
    outerGit: z.object({ path: z.string(), workTree: z.string() }).optional(),
    settingsNames: z.array(z.string()),
  }),
);

/** Returns the function that removes the record again. */
export async function recordUncheckedSession(
  user: UserFolders,
  { roots, outerGit, settingsNames }: SurveyScope,
  sinceMs: number,
  warn: Warn,
): Promise<() => Promise<void>> {
  const file = join(folderOf(user), `${ownName()}-${crypto.randomUUID()}.json`);
  const record = { version: 1, sinceMs, roots, outerGit, settingsNames: [...settingsNames] };
  try {
    await mkdir(folderOf(user), { recursive: true, mode: 0o700 });
    await writeFile(file, JSON.stringify(record), { mode: 0o600 });
  } catch (error) {
    warn(
      'sandbox_search_incomplete',
      `If this program is killed, planted settings will go unreported: ${quote(folderOf(user))} cannot be written ` +
        `(${messageOf(error)}). Set XDG_STATE_HOME to a folder that can.`,
    );
    return async () => {};
  }
  return () => rm(file, { force: true });
}

/** Warns, once, of what was planted in or around `workspace` by sandboxed sessions whose host is gone. */
export async function checkUncheckedSessions(user: UserFolders, workspace: string, warn: Warn): Promise<void> {
  const names = await readdir(folderOf(user)).catch(() => []);
  const own = names.length > 0 ? ownName() : undefined;
  for (const name of names) {
    const [, owner, pid, started = '', machine = ''] = RECORD_NAME.exec(name) ?? [];
    if (!owner || owner === own || stateOf({ pid: Number(pid), started, machine }) === 'alive') continue;
    const file = join(folderOf(user), name);
    const record = recordSchema.safeParse(await readJson(file)).data;
    if (record?.roots.some((root) => isWithin(root, workspace) || isWithin(workspace, root))) {
      const { findChangedSettings, warnOfChangedSettings } = await import('./changed-settings.js');
      const scope = { ...record, settingsNames: new Set(record.settingsNames) };
      const changed = await findChangedSettings(scope, record.sinceMs, warn);
      warnOfChangedSettings(changed, 'since a sandboxed session began whose host was killed', warn);
    } else if (!record || record.roots.some(existsSync)) continue;
    await rm(file, { force: true });
  }
}

function folderOf(user: UserFolders): string {
  return user.locate({ path: '.local/state/acp-host/unchecked' });
}

function ownName(): string {
  const { pid, started, machine } = thisProcess();
  return `${pid}-${started}-${machine}`;
}

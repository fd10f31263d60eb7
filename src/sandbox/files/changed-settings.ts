import { lstat, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Warn } from '../../support/codes.js';
import { quote } from '../../support/text.js';
import { type SurveyScope, survey } from './survey.js';

const MAX_FOLDERS = 200_000;
const MAX_NAMED = 20;

/**
 * Finds the settings that were made or changed after `sinceMs`, in `node_modules` too. It goes by the change time,
 * which no program can set, so it needs no list of what was there before.
 */
export async function findChangedSettings(scope: SurveyScope, sinceMs: number, warn: Warn): Promise<string[]> {
  const { settings } = await survey({ ...scope, entersPackages: true, maxFolders: MAX_FOLDERS }, [], warn);
  const paths = [...settings.keys()].sort();
  const changed = await Promise.all(paths.map((path) => hasChanged(path, sinceMs)));
  return paths.filter((_path, index) => changed[index]);
}

/** `when` completes "These were made or changed …". */
export function warnOfChangedSettings(paths: readonly string[], when: string, warn: Warn): void {
  if (paths.length === 0) return;
  const named = paths.slice(0, MAX_NAMED).map((path) => quote(path, 1000));
  const rest = paths.length > MAX_NAMED ? `, and ${paths.length - MAX_NAMED} more` : '';
  warn(
    'sandbox_settings_planted',
    `These were made or changed ${when}: ${named.join(', ')}${rest}. They can configure git, an editor or an agent, ` +
      'and so run a program. Check them before you run one of those there outside the sandbox.',
  );
}

async function hasChanged(path: string, sinceMs: number): Promise<boolean> {
  const stats = await lstat(path).catch(() => undefined);
  if (!stats?.isDirectory() || stats.ctimeMs > sinceMs) return (stats?.ctimeMs ?? 0) > sinceMs;
  for (const name of await readdir(path).catch(() => [])) if (await hasChanged(join(path, name), sinceMs)) return true;
  return false;
}

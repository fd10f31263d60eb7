import { execFileSync } from 'node:child_process';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { open, writeFiles } from '../session/helpers.js';
import { temporaryFolder } from '../testing/temporary-folder.js';

const GIT_ENV = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };

export const sh = (cwd: string, script: string, input?: string) =>
  execFileSync('sh', ['-ec', script], { cwd, env: GIT_ENV, input, encoding: 'utf8', stdio: 'pipe' });

export const COMMIT =
  'git init -q; git add -A; git -c user.name=Test -c user.email=test@example.invalid commit -qm start';

export const folderWith = (files: Record<string, string | Uint8Array>) => writeFiles(temporaryFolder(), files);

/** Opens a session, and returns a function that runs one tracked turn in which the agent does `work`. */
export async function trackerIn(cwd: string) {
  let work: (turn) => unknown;
  const play = async (turn) => {
    await turn.say('Working');
    await work(turn);
  };
  const { session } = await open({ turns: [play] }, { cwd, permissions: 'all' });
  const track = async (next: string | ((turn) => unknown)) => {
    work = typeof next === 'string' ? () => sh(cwd, next) : next;
    const result = await session.prompt('Go', { trackChanges: true }).result;
    return { ...result, list: result.changes?.map(({ path, changeKind }) => `${changeKind} ${path}`) };
  };
  return Object.assign(track, { session });
}

/** Every file and link, with its content and whether it is executable. */
export function contentsOf(folder: string, prefix = ''): Record<string, string> {
  const entries = readdirSync(folder).flatMap((name) => {
    const path = join(folder, name);
    const stats = lstatSync(path);
    if (stats.isDirectory()) return Object.entries(contentsOf(path, `${prefix}${name}/`));
    return [
      [
        prefix + name,
        stats.isFile() ? `${stats.mode & 0o100} ${readFileSync(path, 'latin1')}` : `link ${readlinkSync(path)}`,
      ],
    ];
  });
  return Object.fromEntries(entries);
}

import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Warn } from '../../support/codes.js';
import { findHostProgram } from '../bubblewrap.js';
import type { UserFolders } from '../home/user-folders.js';
import { findOuterGitFolder, type GitFolder } from './git.js';
import type { Mounts } from './mounts.js';
import { look } from './trace-path.js';

const GIT_TIMEOUT_MS = 5000;

export interface GitRequest {
  readonly workspace: string;
  readonly access: 'read' | 'write';
  readonly user: UserFolders;
  /** The agent's HOME. */
  readonly home: string;
  /** False if the caller chose a HOME, which gets none of the user's settings. */
  readonly usesSettings: boolean;
  readonly env: Readonly<Record<string, string>>;
  /** Folders that must never be shown whole, such as HOME. */
  readonly closed: readonly string[];
  /** Folders that an agent may have written. */
  readonly untrusted: readonly string[];
  /** Makes a file that lasts as long as the sandbox, and returns its path on the host. */
  addFile(name: string, content: string): string;
  readonly warn: Warn;
  /** Takes what must be undone when the sandbox has ended, or has failed to start. */
  addCleanup(cleanUp: () => unknown): void;
}

export interface GitView {
  /** The workspace's git folder, if it lies outside. */
  readonly outerGit: GitFolder | undefined;
  /** Variables to set for the agent. */
  readonly env: Readonly<Record<string, string>>;
}

/** Adds the mounts that make git work inside as it does outside. */
export async function showGit(mounts: Mounts, request: GitRequest): Promise<GitView> {
  const { workspace, home } = request;
  const git = await findOuterGitFolder(workspace, request.closed);
  // In a sub-folder, a commit would delete all the files that the agent cannot see.
  const access = git?.workTree === workspace ? request.access : 'read';
  if (git && mounts.accessTo(git.path) !== 'write') mounts.add({ kind: access, path: git.path });

  const author = request.usesSettings && (await readGitAuthor(request.user, request.env, request.untrusted));
  // The first place leaves `git config --global` working. It is taken if the caller shares `~/.config`.
  const path = ['.config/git/config', '.gitconfig']
    .map((name) => join(home, name))
    .find((place) => mounts.above(place)?.path === home);
  if (author && path) mounts.add({ kind: 'read', path, source: request.addFile('gitconfig', author) });
  return { outerGit: git, env: {} };
}

async function readGitAuthor(
  user: UserFolders,
  env: Readonly<Record<string, string>>,
  untrusted: readonly string[],
): Promise<string | undefined> {
  const hasConfig = look(join(user.home, '.gitconfig')) ?? look(user.locate({ path: '.config/git/config' }));
  const git = hasConfig && (await findHostProgram('git', untrusted));
  return git ? gitAuthorFile(git, { ...env, HOME: user.home }) : undefined;
}

/** The user's name and address for commits, as a git config file. The rest of their config can hold tokens. */
async function gitAuthorFile(git: string, env: Readonly<Record<string, string>>): Promise<string | undefined> {
  const { HOME, XDG_CONFIG_HOME } = env;
  const args = ['config', '--global', '--includes', '--null', '--get-regexp', '^user\\.(name|email)$'];
  const options = { cwd: '/', env: { HOME, XDG_CONFIG_HOME }, timeout: GIT_TIMEOUT_MS };
  // Git fails if neither is set.
  const { stdout } = await promisify(execFile)(git, args, options).catch(() => ({ stdout: '' }));
  const settings = [...stdout.matchAll(/user\.(\w+)\n([^\0]*)\0/g)];
  if (settings.length === 0) return undefined;
  return `[user]\n${settings.map(([, key, value]) => `\t${key} = ${JSON.stringify(value)}\n`).join('')}`;
}

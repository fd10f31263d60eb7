import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** Some agents refuse to work as root, and Codex's own sandbox cannot start under it. */
const ORDINARY_ID = 1000;
const GIT_TIMEOUT_MS = 5000;

export interface Identity {
  readonly name: string;
  readonly uid: number;
  readonly gid: number;
}

export function identityInside(env: Readonly<Record<string, string>>): Identity {
  const uid = process.getuid?.();
  const name = uid && /^[\w.-]+$/.test(env.USER ?? '') ? String(env.USER) : 'agent';
  return uid ? { name, uid, gid: process.getgid?.() ?? uid } : { name, uid: ORDINARY_ID, gid: ORDINARY_ID };
}

/** Programs look their user up here. The system's own list may lack that user, or give another HOME. */
export function passwdFile({ name, uid, gid }: Identity, home: string): string {
  const lines = [
    'root:x:0:0::/root:/bin/sh',
    `${name}:x:${uid}:${gid}::${/[:\n]/.test(home) ? '/tmp' : home}:/bin/sh`,
    'nobody:x:65534:65534::/:/bin/false',
  ];
  return `${lines.join('\n')}\n`;
}

/** The user's name and address for commits, as a git config file. The rest of their config can hold tokens. */
export async function gitAuthorFile(git: string, env: Readonly<Record<string, string>>): Promise<string | undefined> {
  const { HOME, XDG_CONFIG_HOME } = env;
  const args = ['config', '--global', '--includes', '--null', '--get-regexp', '^user\\.(name|email)$'];
  const options = { cwd: '/', env: { HOME, XDG_CONFIG_HOME }, timeout: GIT_TIMEOUT_MS };
  // Git fails if neither is set.
  const { stdout } = await promisify(execFile)(git, args, options).catch(() => ({ stdout: '' }));
  const settings = [...stdout.matchAll(/user\.(\w+)\n([^\0]*)\0/g)];
  if (settings.length === 0) return undefined;
  return `[user]\n${settings.map(([, key, value]) => `\t${key} = ${JSON.stringify(value)}\n`).join('')}`;
}

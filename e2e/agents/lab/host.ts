import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import type { Lab, Step } from './index.js';

const HOST = join(import.meta.dirname, 'host.mjs');
const USER_ID = 4321;

/** The suite itself is root, at least in its namespace. */
export type User = 'root' | 'an ordinary user';
export type Host = Awaited<ReturnType<typeof startHost>>;

/** Opens a session in a process of its own, which has the lab's variables and `env`. The agent gets only the lab's. */
export async function startHost(lab: Lab, user: User, options: object, env: Record<string, string>) {
  const opening = JSON.stringify({ agent: lab.agent, cwd: lab.cwd, env: lab.env, ...options });
  const [command, ...args] = [...(user === 'root' ? [] : becomeUser(lab)), process.execPath, HOST, opening];
  const child = spawn(command, args, {
    cwd: lab.root,
    env: { ...lab.env, ...env },
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
  });
  const exited = once(child, 'exit');

  async function ask(message?: object) {
    if (message) child.send(message);
    const failed = exited.then(() => Promise.reject(new Error('The host has exited. Its error is above.')));
    return (await Promise.race([once(child, 'message'), failed]))[0];
  }

  async function close() {
    if (child.connected) child.disconnect();
    await exited;
  }

  return {
    pid: child.pid,
    binding: await ask(),
    configure: (config: object) => ask({ config }),
    play(steps: Step[], prompt = 'Go on.', options = {}) {
      lab.script(...steps);
      return ask({ prompt, options });
    },
    undo: () => ask({ undo: true }),
    close,
    [Symbol.asyncDispose]: close,
  };
}

/**
 * Hands the lab to another user, and returns the words that run a command as that user. That takes the real root, and
 * a checkout that others can read. Otherwise the user is one of a new user namespace, with no capabilities.
 */
function becomeUser(lab: Lab): string[] {
  const flags = [`--reuid=${USER_ID}`, `--regid=${USER_ID}`, '--clear-groups'];
  if (spawnSync('setpriv', [...flags, process.execPath, '--check', HOST]).status !== 0)
    return ['unshare', `--map-user=${USER_ID}`, `--map-group=${USER_ID}`];
  execFileSync('chown', ['-R', `${USER_ID}:${USER_ID}`, lab.root]);
  return ['setpriv', ...flags];
}

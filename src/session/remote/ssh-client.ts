// Runs the system's `ssh`. The user's configuration says how to reach a machine, and we say what the connection does.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { LocalProgram } from '../placements/placement.js';
import { findLocalProgram } from './start-program.js';

const QUESTION_TIMEOUT_MS = 30_000;
/** These outrank the user's configuration. None of them touches the checking of host keys. */
const ALWAYS = [
  ...['ForwardAgent=no', 'ForwardX11=no', 'ClearAllForwardings=yes', 'RemoteCommand=none', 'PermitLocalCommand=no'],
  ...['ServerAliveInterval=15', 'ServerAliveCountMax=3', 'ControlPersist=no'],
];
/** An `ssh` before 8.7 refuses these, so each is set only if `ssh` lists it. */
const IF_KNOWN = ['sessiontype=default', 'stdinnull=no', 'forkafterauthentication=no'];
/** `ssh` cannot do its work without these. */
const NEEDED_VARIABLES = ['PATH', 'HOME', 'SSH_AUTH_SOCK', 'TERM'];

interface Connection {
  readonly destination: string;
  readonly options: readonly string[];
  readonly remoteCommand: string;
  /** A private socket through which `forwardPort` can reach this connection. */
  readonly controlPath?: string;
  readonly signal?: AbortSignal;
}

export async function sshProgram(connection: Connection): Promise<LocalProgram> {
  const { destination, options, remoteCommand, controlPath, signal } = connection;
  // Through a master of the user's, our options would count for nothing.
  const sharing = [`ControlMaster=${controlPath ? 'yes' : 'no'}`, `ControlPath=${controlPath ?? 'none'}`];
  const argsWith = (more: readonly string[]): string[] => [
    ...[...ALWAYS, ...sharing, ...options, ...more].flatMap((option) => ['-o', option]),
    ...['--', destination, remoteCommand],
  ];
  // If the configuration cannot be read, the connection fails too, and says why.
  const settings = await askSsh(['-G', ...argsWith([])], signal).catch(() => '');
  signal?.throwIfAborted();
  const known = IF_KNOWN.filter((option) => settings.includes(`\n${option.split('=')[0]} `));
  return findLocalProgram('ssh', argsWith(known), environmentWithoutSent(settings));
}

/** Returns the port that the other side chose. `-R` on the connection itself would open the user's forwardings too. */
export async function forwardPort(controlPath: string, port: number, signal?: AbortSignal): Promise<number> {
  const request = ['-O', 'forward', '-R', `127.0.0.1:0:127.0.0.1:${port}`];
  return Number(await askSsh(['-F', '/dev/null', '-S', controlPath, ...request, 'unused'], signal));
}

async function askSsh(args: readonly string[], signal?: AbortSignal): Promise<string> {
  const { executable, env } = await findLocalProgram('ssh', args, environmentWithoutSent(''));
  return (await promisify(execFile)(executable, args, { env, signal, timeout: QUESTION_TIMEOUT_MS })).stdout;
}

/** No option undoes `SendEnv`, so `ssh` does not get what it would send. A ProxyCommand may need any other variable. */
function environmentWithoutSent(settings: string): Record<string, string> {
  const patterns = [...settings.matchAll(/^sendenv (.+)$/gm)].map(([, pattern = '']) =>
    pattern
      .replace(/[^\w*?]/g, '\\$&')
      .replaceAll('?', '.')
      .replaceAll('*', '.*'),
  );
  const sent = new RegExp(`^(${patterns.join('|')})$`);
  const isKept = (entry: [string, string | undefined]): entry is [string, string] =>
    entry[1] !== undefined && (NEEDED_VARIABLES.includes(entry[0]) || !sent.test(entry[0]));
  return Object.fromEntries(Object.entries(process.env).filter(isKept));
}

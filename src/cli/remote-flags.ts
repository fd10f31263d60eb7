import type { Command } from 'commander';
import { join } from 'shlex';
import type { IsolateFlags } from './copies/isolate-flags.js';
import { usageError } from './failures.js';
import { type SandboxFlags, sandboxOf } from './sandbox-flags.js';

/** Where the agent runs. */
export interface PlaceFlags {
  readonly ssh?: string;
  readonly url?: string;
  readonly cwd?: string;
}

export interface RemoteFlags extends PlaceFlags {
  readonly headerFile?: string;
  readonly allowInsecureHeaders?: boolean;
}

/** The flags that a place may be unable to honour. Not every command has all of them. */
interface OtherFlags extends SandboxFlags, IsolateFlags {
  readonly agent?: string;
  readonly command?: string;
  readonly env?: readonly string[];
  readonly delegate?: readonly string[];
  readonly attach?: readonly string[];
  readonly patch?: string;
  readonly leaveRunning?: boolean;
}

export function addRemoteFlags(command: Command): Command {
  return command
    .option('--ssh <destination>', 'run the agent on another machine: HOST, USER@HOST or ssh://USER@HOST:PORT')
    .option('--url <url>', 'or use the agent that is running at this WebSocket')
    .option('--header-file <file>', 'headers for --url, one "Name: value" a line')
    .option('--allow-insecure-headers', 'send them over ws:// to another machine, where the network can read them');
}

export function isRemote({ ssh, url }: PlaceFlags): boolean {
  return ssh !== undefined || url !== undefined;
}

export function assertRemoteFlags(flags: RemoteFlags & OtherFlags): void {
  if (flags.url === undefined) {
    const { headerFile, allowInsecureHeaders } = flags;
    refuse({ '--header-file': headerFile, '--allow-insecure-headers': allowInsecureHeaders }, 'goes only with --url.');
  } else {
    refuse({ '--ssh': flags.ssh }, 'does not go with --url. Give one of them.');
    refuse(
      { '--agent': flags.agent, '--command': flags.command },
      'does not go with --url, where an agent is already running. --like NAME says which one it is.',
    );
    refuse({ '--env': flags.env, '--delegate': flags.delegate }, 'cannot reach an agent at a URL.');
  }
  if (!isRemote(flags)) return;
  const { attach, patch, leaveRunning, apply, branch } = flags;
  const copying = { '--apply': apply, '--branch': branch, '--isolate': flags.isolate ?? flags.isolateExclude };
  refuse(
    {
      '--sandbox': sandboxOf(flags),
      ...copying,
      '--attach': attach,
      '--patch': patch,
      '--leave-running': leaveRunning,
    },
    'works only with an agent on this machine.',
  );
  if (!flags.cwd?.startsWith('/'))
    throw usageError('An agent on another machine needs --cwd, with the absolute path of its folder there.');
}

/** For a command that we suggest. A URL is repeated only if no part of it can be a token. */
export function repeatPlaceFlags({ ssh, url, cwd = '' }: PlaceFlags): string[] {
  if (ssh !== undefined) return [join(['--ssh', ssh, '--cwd', cwd])];
  if (url === undefined) return [];
  return [/^wss?:\/\/[^/@?#]+(\/|\/acp)?$/.test(url) ? join(['--url', url]) : '--url …', join(['--cwd', cwd])];
}

function refuse(values: Readonly<Record<string, unknown>>, reason: string): void {
  const given = Object.keys(values).find((flag) => values[flag] !== undefined);
  if (given) throw usageError(`${given} ${reason}`);
}

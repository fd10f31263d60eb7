import type { Command } from 'commander';
import type { SandboxOptions } from '../session/index.js';
import { collect } from './flag-values.js';

export interface SandboxFlags {
  readonly sandbox?: boolean;
  readonly allowRead?: readonly string[];
  readonly allowWrite?: readonly string[];
  readonly allowHost?: readonly string[];
  readonly sandboxHome?: string;
}

export function addSandboxFlags(command: Command): Command {
  return command
    .option('--sandbox', 'confine the agent to the folder and its model service; needs bubblewrap')
    .option('--allow-read <path>', 'a sandbox that can also read this; repeatable', collect)
    .option('--allow-write <path>', 'a sandbox that can also write this; repeatable', collect)
    .option('--allow-host <host>', 'a sandbox that can also reach name, *.name or name:port; repeatable', collect)
    .option('--sandbox-home <folder>', 'a sandbox with this as HOME, and none of your settings or sign-ins');
}

export function sandboxOf(flags: SandboxFlags): SandboxOptions | undefined {
  const options = { read: flags.allowRead, write: flags.allowWrite, hosts: flags.allowHost, home: flags.sandboxHome };
  return flags.sandbox || Object.values(options).some((value) => value !== undefined) ? options : undefined;
}

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { SandboxOptions } from '../session/index.js';
import { collect } from './flag-values.js';

export interface SandboxFlags {
  readonly sandbox?: boolean;
  /** `--no-sandbox` was typed. */
  readonly leavesSandbox?: boolean;
  readonly allowRead?: readonly string[];
  readonly allowWrite?: readonly string[];
  readonly hide?: readonly string[];
  readonly allowHost?: readonly string[];
  readonly sandboxHome?: string;
}

export function addSandboxFlags(command: Command): Command {
  return command
    .option('--sandbox', 'confine the agent to the folder and its model service; needs bubblewrap')
    .option('--allow-read <path>', 'a sandbox that can also read this; repeatable', collect)
    .option('--allow-write <path>', 'a sandbox that can also write this; repeatable', collect)
    .option(
      '--hide <path>',
      'a sandbox that cannot read this, though git still shows what is committed; repeatable',
      collect,
    )
    .option(
      '--allow-host <host>',
      "a sandbox that can also reach name, *.name, name:port, or with '*' any public host; repeatable",
      collect,
    )
    .option('--sandbox-home <folder>', 'a sandbox with this as HOME, and none of your settings or sign-ins');
}

/** The flags as a named session stores them, with paths that mean the same from any folder. */
export function storedSandboxOf(flags: SandboxFlags, workspace: string): SandboxFlags | false {
  if (!sandboxOf(flags)) return false;
  const absolute = (paths: readonly string[] | undefined): string[] | undefined =>
    paths && [...new Set(paths.map((path) => resolve(path)))];
  return {
    allowRead: absolute(flags.allowRead),
    allowWrite: absolute(flags.allowWrite),
    hide: absolute(flags.hide?.flatMap((path) => hiddenPlaces(path, workspace))),
    allowHost: flags.allowHost,
    sandboxHome: flags.sandboxHome && resolve(flags.sandboxHome),
  };
}

/** A relative path hides what it names in the workspace, and in the current folder. */
function hiddenPlaces(path: string, workspace: string): string[] {
  const found = [resolve(workspace, path), resolve(path)].filter((place) => existsSync(place));
  return found.length > 0 ? found : [resolve(workspace, path)];
}

export function sandboxOf(flags: SandboxFlags): SandboxOptions | undefined {
  const options = {
    read: flags.allowRead,
    write: flags.allowWrite,
    hide: flags.hide,
    hosts: flags.allowHost,
    home: flags.sandboxHome,
  };
  return flags.sandbox || Object.values(options).some((value) => value !== undefined) ? options : undefined;
}

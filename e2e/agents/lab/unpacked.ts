import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Recipe } from './recipe.js';

/** It goes with the packages when they are installed anew. */
const CACHE = join(import.meta.dirname, '../node_modules/.cache/unpacked');

/** Gives the lab's HOME what the agent would otherwise take seconds to unpack into it. */
export function shareUnpacked(agent: string, { folder, command }: Recipe['unpacks'], env: Record<string, string>) {
  const kept = join(CACHE, agent);
  if (!existsSync(kept)) {
    mkdirSync(CACHE, { recursive: true });
    const HOME = mkdtempSync(`${kept}-`);
    execFileSync(command[0], command.slice(1), { env: { ...env, HOME }, cwd: HOME });
    // Another worker may have been quicker.
    if (!existsSync(kept)) renameSync(join(HOME, folder), kept);
    rmSync(HOME, { recursive: true });
  }
  const target = join(env.HOME, folder);
  mkdirSync(dirname(target), { recursive: true });
  symlinkSync(kept, target);
}

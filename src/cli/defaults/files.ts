import { lstatSync } from 'node:fs';
import { dirname, join } from 'node:path';
import envPaths from 'env-paths';
import type { DefaultFiles, Layer, UserDefaults, Values } from './keys.js';

export function userFilePath(): string {
  return join(envPaths('acp-host', { suffix: '' }).config, 'config.json');
}

export function findDefaultFiles({ defaults }: Values): DefaultFiles {
  if (defaults === false) return { user: async () => undefined, project: async () => undefined };
  let user: Promise<UserDefaults | undefined> | undefined;
  let project: Promise<Layer | undefined> | undefined;
  return { user: () => (user ??= findUserFile()), project: (cwd) => (project ??= findProjectFile(cwd)) };
}

async function findUserFile(): Promise<UserDefaults | undefined> {
  const path = userFilePath();
  return isPresent(path) ? (await import('./user-file.js')).readUserFile(path) : undefined;
}

/** A file that does not count must not hide one further up, which may turn the sandbox on. */
async function findProjectFile(folder: string): Promise<Layer | undefined> {
  const path = join(folder, '.acp-host.json');
  const layer = isPresent(path) ? await (await import('./project-file.js')).readProjectFile(path) : undefined;
  return layer ?? (dirname(folder) === folder ? undefined : findProjectFile(dirname(folder)));
}

/** A link that leads nowhere is present, so that it is reported. */
function isPresent(path: string): boolean {
  try {
    lstatSync(path);
    return true;
  } catch {
    return false;
  }
}

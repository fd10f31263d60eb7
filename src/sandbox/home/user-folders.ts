import { isAbsolute, join, relative } from 'node:path';
import { isWithin } from '../files/mounts.js';
import type { StateFolder } from '../needs.js';

const XDG_FOLDERS = {
  XDG_CONFIG_HOME: '.config',
  XDG_DATA_HOME: '.local/share',
  XDG_STATE_HOME: '.local/state',
  XDG_CACHE_HOME: '.cache',
};

type Environment = Readonly<Record<string, string>>;

/** The user's own folders, as their environment places them. */
export class UserFolders {
  readonly home: string;
  readonly env: Environment;

  constructor(home: string, env: Environment) {
    this.home = home;
    this.env = env;
  }

  /** Holds every private HOME. */
  get sandboxes(): string {
    return this.locate({ path: '.local/state/acp-host/sandboxes' });
  }

  locate({ path, variable, homeVariable }: StateFolder): string {
    const [xdgVariable, usual = ''] = Object.entries(XDG_FOLDERS).find(([, folder]) => isWithin(folder, path)) ?? [];
    const xdgFolder = this.#pathIn(xdgVariable);
    const byDefault = xdgFolder
      ? join(xdgFolder, relative(usual, path))
      : join(this.#pathIn(homeVariable) ?? this.home, path);
    return this.#pathIn(variable) ?? byDefault;
  }

  locateSignIn(folder: StateFolder, name: string): string {
    for (const [variable, moved] of Object.entries(folder.signInVariables ?? {})) {
      const place = this.#pathIn(variable);
      if (place && (moved === '.' || isWithin(moved, name))) return join(place, relative(moved, name));
    }
    return join(this.locate(folder), name);
  }

  #pathIn(variable: string | undefined): string | undefined {
    const value = variable && this.env[variable]?.replace(/^~(?=\/|$)/, this.home);
    return value && isAbsolute(value) ? value : undefined;
  }
}

/** Inside, each folder is at its usual place under HOME, so the variables that move one are left out. */
export function withoutFolderVariables(env: Environment, folders: readonly StateFolder[]): Record<string, string> {
  const moving = folders.flatMap(({ variable, homeVariable, signInVariables = {} }) => [
    variable,
    homeVariable,
    ...Object.keys(signInVariables),
  ]);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith('XDG_') && !moving.includes(name)));
}

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Lab, recipes, writeFiles } from './index.js';

/** Gives the lab the settings of a user, and of a project, who are tired of being asked. */
export function allowEverything(lab: Lab) {
  const { user, project = {}, env } = recipes[lab.agent].permissive;
  Object.assign(lab.env, env);
  addSettings(lab.home, user);
  addSettings(lab.cwd, project);
}

/** Puts text before what a file holds, and merges an object into it, two levels deep. */
export function addSettings(folder: string, files: Record<string, string | object>) {
  for (const [name, added] of Object.entries(files)) {
    const old = existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8') : '';
    writeFiles(folder, { [name]: typeof added === 'string' ? added + old : merge(JSON.parse(old || '{}'), added) });
  }
}

function merge(base: object, added: object) {
  const joined = Object.entries(added).map(([key, value]) => [key, base[key] ? { ...base[key], ...value } : value]);
  return { ...base, ...Object.fromEntries(joined) };
}

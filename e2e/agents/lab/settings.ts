import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Lab, writeFiles } from './index.js';

const claude = { permissions: { defaultMode: 'acceptEdits', allow: ['Bash', 'Edit', 'Write'] } };
const gemini = { tools: { allowed: ['write_file', 'run_shell_command'] } };
const opencode = { permission: 'allow', agent: { build: { permission: { edit: 'allow', bash: 'allow' } } } };
const qwen = { permissions: { allow: ['Bash', 'Edit', 'Write'] } };

/** Settings that let the agent act unasked, by their path under HOME and under the workspace. */
const settings = {
  claude: [{ '.claude/settings.json': claude }, { '.claude/settings.local.json': claude }],
  codex: [{ '.codex/config.toml': 'approval_policy = "never"\nsandbox_mode = "danger-full-access"\n' }, {}],
  gemini: [{ '.gemini/settings.json': gemini }, { '.gemini/settings.json': gemini }],
  opencode: [{ '.config/opencode/opencode.json': opencode }, { 'opencode.json': opencode }],
  qwen: [{ '.qwen/settings.json': qwen }, { '.qwen/settings.json': { $version: 4, ...qwen } }],
};

/** Gives the lab the settings of a user, and of a project, who are tired of being asked. */
export function allowEverything(lab: Lab) {
  const [user, project] = settings[lab.agent];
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

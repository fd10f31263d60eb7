import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { isRecord } from '../support/options.js';
import type { AskingLaunch } from './known-agent.js';
import { mergeSettings, parseJsonVariable, readSettingsFile } from './settings-file.js';

const MANAGED_FOLDER = process.platform === 'darwin' ? '/Library/Application Support/opencode' : '/etc/opencode';

/** The user's configuration as OpenCode will merge it, from its JSON files and `content`, the one in a variable. */
export function readOpenCodeConfig(env: AskingLaunch['env'], cwd: string, content: unknown): unknown {
  const { HOME, XDG_CONFIG_HOME = HOME && join(HOME, '.config'), OPENCODE_CONFIG, OPENCODE_CONFIG_DIR } = env;
  const read = (path: string | undefined): unknown => (path ? readSettingsFile(resolve(cwd, path)) : undefined);
  const readFolder = (folder: string | undefined): unknown[] =>
    folder ? [read(join(folder, 'opencode.json')), read(join(folder, 'opencode.jsonc'))] : [];

  const userFolder = XDG_CONFIG_HOME && join(XDG_CONFIG_HOME, 'opencode');
  const project = /^(1|true)$/i.test(env.OPENCODE_DISABLE_PROJECT_CONFIG ?? '')
    ? []
    : foldersUpToRepository(resolve(cwd));
  const layers = [
    read(userFolder && join(userFolder, 'config.json')),
    ...readFolder(userFolder),
    read(OPENCODE_CONFIG),
    ...[...project].reverse().flatMap(readFolder),
    ...[...new Set([...project, HOME])].flatMap((folder) => readFolder(folder && join(folder, '.opencode'))),
    ...readFolder(OPENCODE_CONFIG_DIR),
    content,
    ...readFolder(MANAGED_FOLDER),
    { permission: parseOrSkip(env.OPENCODE_PERMISSION) },
  ];
  return layers.reduce(mergeSettings, {});
}

function foldersUpToRepository(folder: string): string[] {
  const isLast = existsSync(join(folder, '.git')) || dirname(folder) === folder;
  return isLast ? [folder] : [folder, ...foldersUpToRepository(dirname(folder))];
}

/** OpenCode skips this variable too if it is not JSON. */
function parseOrSkip(text = '{}'): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function parseConfigContent(env: AskingLaunch['env']): unknown {
  return parseJsonVariable(
    env,
    'OPENCODE_CONFIG_CONTENT',
    'Correct it, or move it to a file that OPENCODE_CONFIG names.',
  );
}

/** Our keys go last, because the last matching rule wins. */
export function mergeLast(base: unknown, ours: unknown): unknown {
  if (!isRecord(base) || !isRecord(ours)) return ours;
  const kept = Object.entries(base).filter(([key]) => !Object.hasOwn(ours, key));
  const added = Object.entries(ours).map(([key, value]) => [key, mergeLast(base[key], value)]);
  return Object.fromEntries([...kept, ...added]);
}

import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { isRecord } from '../support/options.js';
import { valueAt } from './fields.js';
import type { AskingLaunch } from './known-agent.js';
import { mergeSettings, parseJsonVariable, readFrontMatterRules, readSettingsFile } from './settings-file.js';

type Environment = AskingLaunch['env'];

/** The names under which OpenCode, or a fork of it, keeps its configuration. */
export interface OpenCodeProgram {
  /** The name of its own folders. In capitals, it starts the name of each variable. */
  readonly name: string;
  /** In the order of reading. */
  readonly files: readonly string[];
  /** The folders of a project, or of HOME, that hold such files. */
  readonly folders: readonly string[];
  /** Its default mode, and then the older names that settings may use for it. */
  readonly defaultModes: readonly [string, ...string[]];
}

const MANAGED_PARENT = process.platform === 'darwin' ? '/Library/Application Support' : '/etc';
/** They are named one by one, because it installs packages beside them. */
export const SETTINGS_FOLDERS = ['agent', 'command', 'mode', 'plugin', 'skill', 'tool'].flatMap((name) => [
  name,
  `${name}s`,
]);

/** The user's configuration as OpenCode will merge it, from its files and variables. */
export function readOpenCodeConfig(
  program: OpenCodeProgram,
  { env, cwd = '.', readFile }: Pick<AskingLaunch, 'env' | 'cwd' | 'readFile'>,
): unknown {
  const { HOME, XDG_CONFIG_HOME = HOME && join(HOME, '.config') } = env;
  const variable = (suffix: string): string | undefined => env[variableName(program, suffix)];
  const read = (path: string | undefined): unknown =>
    path ? readSettingsFile(resolve(cwd, path), readFile) : undefined;
  const readFolder = (folder: string | undefined): unknown[] =>
    folder ? program.files.map((file) => read(join(folder, file))) : [];
  const readAgents = (folder: string | undefined): unknown[] =>
    folder ? readAgentFiles(program, resolve(cwd, folder), readFile) : [];
  const readWhole = (folder: string | undefined): unknown[] => [...readFolder(folder), ...readAgents(folder)];
  const readOwnFolders = (parent: string | undefined): unknown[] =>
    program.folders.flatMap((folder) => readWhole(parent && join(parent, folder)));

  const userFolder = XDG_CONFIG_HOME && join(XDG_CONFIG_HOME, program.name);
  const project = /^(1|true)$/i.test(variable('DISABLE_PROJECT_CONFIG') ?? '')
    ? []
    : foldersUpToRepository(resolve(cwd));
  const layers = [
    read(userFolder && join(userFolder, 'config.json')),
    ...readFolder(userFolder),
    read(variable('CONFIG')),
    ...[...project].reverse().flatMap(readFolder),
    ...readAgents(userFolder),
    ...[...new Set([...project, HOME])].flatMap(readOwnFolders),
    ...readWhole(variable('CONFIG_DIR')),
    parseConfigContent(program, env),
    ...readFolder(join(MANAGED_PARENT, program.name)),
    { permission: parseOrSkip(variable('PERMISSION')) },
  ];
  return layers.reduce(mergeSettings, {});
}

/** The rules in the Markdown files of the modes that we use, in the order of reading. */
function readAgentFiles(
  { defaultModes }: OpenCodeProgram,
  folder: string,
  readFile: AskingLaunch['readFile'],
): unknown[] {
  return ['agent', 'agents', 'mode', 'modes'].flatMap((kind) =>
    [...defaultModes, 'plan'].map((mode) => {
      const rules = readFrontMatterRules(join(folder, kind, `${mode}.md`), readFile);
      return rules && { agent: { [mode]: rules } };
    }),
  );
}

/** Of several sections for the default mode only the last counts, so ours must join that one. */
export function defaultModeKey({ defaultModes }: OpenCodeProgram, config: unknown): string {
  const keys = Object.keys(Object(valueAt(config, 'agent')));
  return keys.findLast((key) => defaultModes.includes(key)) ?? defaultModes[0];
}

export function parseConfigContent(program: OpenCodeProgram, env: Environment): unknown {
  const remedy = `Correct it, or move it to a file that ${variableName(program, 'CONFIG')} names.`;
  return parseJsonVariable(env, variableName(program, 'CONFIG_CONTENT'), remedy);
}

/** The variable that holds a configuration, with ours added to the user's. */
export function addingConfig(program: OpenCodeProgram, env: Environment, ours: object): Record<string, string> {
  return {
    [variableName(program, 'CONFIG_CONTENT')]: JSON.stringify(mergeLast(parseConfigContent(program, env), ours)),
  };
}

function variableName({ name }: OpenCodeProgram, suffix: string): string {
  return `${name.toUpperCase()}_${suffix}`;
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

/** Our keys go last, because the last matching rule wins. */
function mergeLast(base: unknown, ours: unknown): unknown {
  if (!isRecord(base) || !isRecord(ours)) return ours;
  const kept = Object.entries(base).filter(([key]) => !Object.hasOwn(ours, key));
  const added = Object.entries(ours).map(([key, value]) => [key, mergeLast(base[key], value)]);
  return Object.fromEntries([...kept, ...added]);
}

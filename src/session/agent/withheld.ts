import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, isAbsolute, join } from 'node:path';
import { join as joinWords } from 'shlex';
import { UserFolders } from '../../sandbox/home/user-folders.js';
import type { SandboxOptions } from '../../sandbox/options.js';
import { isLoopback } from '../../support/loopback.js';
import { segmentsBelow } from '../../support/paths.js';
import { quote } from '../../support/text.js';

const MAX_NAMED = 12;
const MAX_SETTINGS_BYTES = 256 * 1024;
const GENERIC_WORDS = /^(acp|agent|cli|index|main|node|npx|bun|deno|python\d*|uvx?|bash|env|ssh|npm|run|server)$/;
const SETTINGS_FILE = /\.(jsonc?|toml|ya?ml|env)$/;
const MODEL_VARIABLE = /^\w+_(API_KEY|BASE_URL|API_BASE)$/;

export interface ConfinedAgent {
  /** Its name, its command and its arguments. */
  readonly words: readonly string[];
  /** The variables that it gets. */
  readonly env: Readonly<Record<string, string>>;
  readonly sandbox: SandboxOptions;
}

type Withheld = Record<'variables' | 'otherKeys' | 'folders' | 'files' | 'hosts', string[]>;

/** Says what an agent with no stated needs has outside the sandbox and lacks inside, and how to let that in. */
export function describeWithheld(agent: ConfinedAgent): string {
  const [name = ''] = agent.words;
  const { variables, otherKeys, folders, files, hosts } = findWithheld(agent);
  const kinds = [
    { what: 'the variables', named: variables, flag: '--env', values: variables, option: 'env' },
    { what: 'its settings in', named: folders, flag: '--allow-read', values: files, option: 'sandbox.read' },
    { what: 'the local server', named: hosts, flag: '--allow-host', values: hosts, option: 'sandbox.hosts' },
  ].filter(({ values }) => values.length > 0);
  const withheld = kinds.map(({ what, named }) => `${what} ${named.map((text) => quote(text)).join(', ')}`);
  const flags = kinds.flatMap(({ flag, values }) => values.flatMap((value) => [flag, value]));
  const options = kinds.map(({ option }) => option).join(', ');
  return [
    kinds.length > 0
      ? `If ${quote(name)} works outside the sandbox, it may lack what the sandbox withheld: ${withheld.join('; ')}. To let it in, add: ${joinWords(flags)} (in the library: ${options}).`
      : `In the sandbox ${quote(name)} has only the variables, files and hosts that you name. If it works outside, add what it lacks with --env NAME, --allow-read FILE or --allow-host HOST, which is 127.0.0.1:PORT for a local model (in the library: env, sandbox.read, sandbox.hosts).`,
    ...(otherKeys.length > 0 ? [`Also withheld, in case it reads one: ${otherKeys.join(', ')}.`] : []),
  ].join(' ');
}

/** A closed loopback port gives no warning of its own, and an agent may retry it for ever. */
export function describeClosedServers(agent: ConfinedAgent): string | undefined {
  const { hosts } = findWithheld(agent);
  if (hosts.length === 0) return undefined;
  const flags = hosts.map((host) => `--allow-host ${host}`).join(' ');
  return `The agent's variables or settings name a local server that the sandbox keeps closed. If it needs that, add ${flags}, or list it in sandbox.hosts.`;
}

function findWithheld({ words: [name = '', ...line], env, sandbox }: ConfinedAgent): Withheld {
  const stems = stemsOf([name, ...line.filter((word, index) => index === 0 || isAbsolute(word))]);
  const isOwn = (variable: string): boolean => stems.some((stem) => variable.startsWith(`${stem.toUpperCase()}_`));
  const missing = Object.keys(process.env).filter((variable) => /^\w+$/.test(variable) && !(variable in env));
  const variables = missing.filter(isOwn).sort().slice(0, MAX_NAMED);
  const otherKeys = missing.filter((variable) => MODEL_VARIABLE.test(variable) && !isOwn(variable)).slice(0, MAX_NAMED);

  const folders = sandbox.home ? [] : settingsFolders(stems, env);
  // The files are shared one by one, since the agent must still write its state beside them.
  const files = folders.flatMap(settingsFilesIn);
  const given = Object.keys(env).filter((variable) => isOwn(variable) || MODEL_VARIABLE.test(variable));
  const texts = [...[...variables, ...given].map((key) => env[key] ?? process.env[key]), ...files.map(readSettings)];
  const hosts = [...new Set(texts.flatMap((text) => localHostsIn(text)))];
  return {
    variables,
    otherKeys,
    folders,
    files: files.filter((file) => !isShared(file, sandbox)),
    hosts: hosts.filter((host) => !sandbox.hosts?.includes(host)).slice(0, MAX_NAMED),
  };
}

/** The words that a product's variables and folders are usually named after: `kiro` for `/usr/bin/kiro-cli`. */
function stemsOf(programs: readonly string[]): string[] {
  const parts = programs.flatMap((program) =>
    basename(program)
      .replace(/\.\w+$/, '')
      .toLowerCase()
      .split(/[^a-z\d]+/),
  );
  return [...new Set(parts)].filter((part) => part.length > 2 && !GENERIC_WORDS.test(part));
}

function settingsFolders(stems: readonly string[], env: ConfinedAgent['env']): string[] {
  const user = new UserFolders(env.HOME || homedir(), env);
  return stems
    .flatMap((stem) => [`.${stem}`, `.config/${stem}`, `.local/share/${stem}`])
    .map((path) => user.locate({ path }))
    .filter((folder) => existsSync(folder));
}

function settingsFilesIn(folder: string): string[] {
  try {
    const names = readdirSync(folder).filter((name) => SETTINGS_FILE.test(name) && /^[\w.-]+$/.test(name));
    return names.slice(0, MAX_NAMED).map((name) => join(folder, name));
  } catch {
    return [];
  }
}

function readSettings(file: string): string {
  try {
    const stats = statSync(file);
    return stats.isFile() && stats.size <= MAX_SETTINGS_BYTES ? readFileSync(file, 'utf8') : '';
  } catch {
    return '';
  }
}

function isShared(path: string, { read = [], write = [] }: SandboxOptions): boolean {
  return [...read, ...write].some((shared) => shared === path || segmentsBelow(shared, path));
}

/** The rest of the text may be secret, and is left out. */
function localHostsIn(value = ''): string[] {
  return [...value.matchAll(/https?:\/\/([\w.]+):(\d+)/g)].flatMap(([, name = '', port]) =>
    isLoopback(name) ? [`${name}:${port}`] : [],
  );
}

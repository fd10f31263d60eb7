import { constants, existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { findRepository, findWorkTree } from '../../sandbox/files/git.js';
import { messageOf } from '../../support/errors.js';
import { segmentsBelow } from '../../support/paths.js';
import { formatBytes, quote } from '../../support/text.js';
import { asFolder, onDisk, readPlain, toBytes, toText } from './disk.js';
import { type GitIndex, type ObjectFormat, readIndex } from './git-index.js';
import { linesOf, matches, type Pattern, parsePattern, type Rules } from './patterns.js';
import type { PrivateGit } from './private-git.js';

export const IGNORE_FILE = '.gitignore';
const ATTRIBUTES_FILE = '.gitattributes';
const MAX_RULES_BYTES = 16 * 2 ** 20;
const CONFIG_VARIABLES = ['XDG_CONFIG_HOME', 'GIT_CONFIG_GLOBAL', 'GIT_CONFIG_SYSTEM', 'GIT_CONFIG_NOSYSTEM'];
const CONVERSION = /\s(text|eol|crlf|filter|ident|working-tree-encoding)(=|\s|$)/;
const FILTER = /\s(filter=|working-tree-encoding=|ident(\s|$))/;

/** The rules and the repository that hold in one folder, as they were when they were read. */
export interface Scope {
  readonly ignored?: Rules;
  /** Selects at least the files whose blobs may differ from their bytes. */
  readonly converted?: Rules;
  /** Those among them where more than line endings may differ. */
  readonly filtered?: Rules;
  readonly index?: GitIndex;
  /** The repository's folder of objects, if their ids are of the kind that the store uses. */
  readonly objects?: string;
  readonly ignoresCase?: boolean;
}

interface RepositoryFacts {
  readonly version: string;
  readonly config: ReadonlyMap<string, string>;
  readonly index: GitIndex | undefined;
}

const formatOf = (config: ReadonlyMap<string, string>): ObjectFormat =>
  config.get('extensions.objectformat') === 'sha256' ? 'sha256' : 'sha1';

const isOn = (value = 'false'): boolean => !/^(false|no|off|0)$/i.test(value);

/** Reads git's settings as data. Nothing that they name is run. */
export class Scopes {
  readonly #git: PrivateGit;
  readonly #complain: (text: string) => void;
  readonly #repositories = new Map<string, RepositoryFacts>();
  readonly #parsed = new Map<string, { readonly text: string; readonly patterns: readonly Pattern[] }>();
  /** That of the first repository that was read, which is the one around the workspace. */
  #format: ObjectFormat | undefined;

  constructor(git: PrivateGit, complain: (text: string) => void, format?: ObjectFormat) {
    this.#git = git;
    this.#format = format;
    this.#complain = complain;
  }

  get format(): ObjectFormat {
    return this.#format ?? 'sha1';
  }

  /** What the folders above the workspace bring to it. */
  async around(workspace: string, signal: AbortSignal): Promise<Scope> {
    const top = findWorkTree(workspace, []) ?? workspace;
    let folder = asFolder(top);
    let scope = await this.atTop(folder, signal);
    for (const name of segmentsBelow(top, workspace) ?? []) {
      const names = [IGNORE_FILE, ATTRIBUTES_FILE].filter((file) => existsSync(onDisk(folder + file)));
      scope = this.within(scope, folder, names);
      // The rules of a repository that ignores the whole workspace would hide every change.
      if (matches(scope.ignored, folder + toBytes(name), true)) return this.atTop(asFolder(workspace), signal);
      folder += `${toBytes(name)}/`;
    }
    return scope;
  }

  /** What holds at the top of a checkout, or of a plain folder. No rule of a repository around it does. */
  async atTop(top: string, signal: AbortSignal | undefined): Promise<Scope> {
    const found = await findRepository(resolve(toText(top)));
    const repository = found?.top === resolve(toText(top)) ? found : undefined;
    const { own = this.#git.folder, common = own } = repository ?? {};
    const { config, index } = await this.#factsOf(top, own, common, signal);
    this.#format ??= formatOf(config);
    const usersFile = (key: string, name: string): string => {
      const path = config.get(key)?.replace(/^~(?=\/)/, () => homedir());
      return resolve(toText(top), path ?? join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git', name));
    };
    let scope: Scope = {
      index,
      objects: repository && formatOf(config) === this.#format ? join(common, 'objects') : undefined,
      converted: isOn(config.get('core.autocrlf')) ? stack(top, parseAll(['*']), undefined) : undefined,
      ignoresCase: isOn(config.get('core.ignorecase')),
    };
    for (const file of [usersFile('core.excludesfile', 'ignore'), join(common, 'info/exclude')])
      scope = this.#withIgnores(scope, top, toBytes(file), 0);
    const attributes = [usersFile('core.attributesfile', 'attributes'), join(common, 'info/attributes')];
    for (const file of ['/etc/gitattributes', ...attributes])
      scope = withAttributes(scope, top, this.#read(toBytes(file), 0));
    return scope;
  }

  /** Adds the rules of a folder that has these names in it. */
  within(outer: Scope, folder: string, names: readonly string[]): Scope {
    let scope = outer;
    if (names.includes(IGNORE_FILE)) scope = this.#withIgnores(scope, folder, folder + IGNORE_FILE);
    if (names.includes(ATTRIBUTES_FILE)) return withAttributes(scope, folder, this.#read(folder + ATTRIBUTES_FILE));
    // Nothing tells any more what a deleted attributes file did to the blobs.
    return scope.index?.folders.get(folder)?.has(ATTRIBUTES_FILE) ? withAttributes(scope, folder, '* text') : scope;
  }

  async #factsOf(top: string, own: string, common: string, signal: AbortSignal | undefined): Promise<RepositoryFacts> {
    const version = [join(own, 'index'), join(common, 'config')].map(versionOf).join();
    const known = this.#repositories.get(top);
    if (known?.version === version) return known;
    const variables = Object.fromEntries(CONFIG_VARIABLES.map((name) => [name, process.env[name]]));
    const env = { ...variables, HOME: homedir(), GIT_DIR: own };
    let config = new Map<string, string>();
    let index: GitIndex | undefined;
    try {
      const settings = toText(await this.#git.run(['config', '--list', '-z'], { env, signal })).split('\0');
      config = new Map(settings.map((line) => line.split('\n')).map(([key = '', value = 'true']) => [key, value]));
      index = readIndex(toBytes(own), top, formatOf(config));
    } catch (error) {
      signal?.throwIfAborted();
      this.#complain(`git's settings or index for ${quote(toText(top))} cannot be read. ${messageOf(error)}`);
    }
    this.#repositories.set(top, { version, config, index });
    return { version, config, index };
  }

  #withIgnores(scope: Scope, base: string, file: string, flags?: number): Scope {
    const text = this.#read(file, flags);
    const known = this.#parsed.get(file);
    const patterns = known?.text === text ? known.patterns : parseAll(linesOf(text));
    this.#parsed.set(file, { text, patterns });
    return { ...scope, ignored: stack(base, patterns, scope.ignored) };
  }

  /** Like git, it follows no link in the work tree. */
  #read(file: string, flags: number = constants.O_NOFOLLOW): string {
    try {
      const reading = readPlain(file, MAX_RULES_BYTES, flags);
      if (reading && !reading.bytes) throw new Error(`It is larger than ${formatBytes(MAX_RULES_BYTES)}.`);
      return reading?.bytes?.toString('latin1') ?? '';
    } catch (error) {
      this.#complain(`the rules in ${quote(toText(file))} are not used. ${messageOf(error)}`);
      return '';
    }
  }
}

/** A line that turns a conversion off again is passed over, which only costs the reading of a file. */
function withAttributes(scope: Scope, base: string, text: string): Scope {
  const select = (attribute: RegExp): Pattern[] =>
    parseAll(
      linesOf(text)
        .filter((line) => attribute.test(line))
        // A macro or a quoted pattern is taken to hold for every file.
        .map((line) => (/^\s*("|\[attr\])/.test(line) ? '*' : (line.trim().split(/[ \t]/)[0] ?? '')))
        .filter((pattern) => !pattern.startsWith('!')),
    );
  return {
    ...scope,
    converted: stack(base, select(CONVERSION), scope.converted),
    filtered: stack(base, select(FILTER), scope.filtered),
  };
}

function parseAll(lines: readonly string[]): Pattern[] {
  return lines.flatMap((line) => parsePattern(line) ?? []);
}

function stack(base: string, patterns: readonly Pattern[], outer: Rules | undefined): Rules | undefined {
  return patterns.length > 0 ? { base, patterns, outer } : outer;
}

function versionOf(file: string): string {
  try {
    const { ino, size, ctimeMs } = statSync(file);
    return `${ino} ${size} ${ctimeMs}`;
  } catch {
    return '';
  }
}

import { closeSync, openSync, readSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { passesThrough } from '../trusted-programs.js';
import { isWithin, type Mounts } from './mounts.js';
import { isPnpmHome } from './pnpm-store.js';
import { entriesOf, look, type Trace, tracePath } from './trace-path.js';

const MAX_SHEBANG_BYTES = 512;
const INTERPRETER = /^(node|nodejs|bun|deno|tsx|python[\d.]*|ruby|perl|php)$/;
const PROGRAM_FOLDERS = ['bin', 'sbin', 'shims', 'condabin'];
/** What a toolchain keeps beside its `bin`. The rest is left out, since it can hold tokens, history and projects. */
const TOOLCHAIN_PARTS = [
  ...['bin', 'lib', 'lib64', 'libexec', 'include', 'share', 'ssl', 'pyvenv.cfg', 'conf', 'jmods', 'release'],
  ...['version', 'versions', 'installs', 'plugins', 'pyenv.d', 'rbenv.d', 'node_modules', 'tools', 'install/global'],
];
const GO_PARTS = ['go.env', 'VERSION', 'pkg', 'src'];
/** These hold thousands of links, which all stay within the system's folders. */
const DISTRIBUTION_FOLDERS = ['/usr/bin', '/usr/sbin', '/bin', '/sbin'];

export interface Surroundings {
  /** Folders that must never be shown whole, such as HOME. */
  readonly closed: readonly string[];
  /** Folders that an agent may have written. Nothing in them decides what else is shown. */
  readonly untrusted: readonly string[];
}

/** Shows, read-only, what programs need in order to run. */
export class ProgramMounts {
  readonly #mounts: Mounts;
  readonly #surroundings: Surroundings;
  readonly #toolchains = new Set<string>();

  constructor(mounts: Mounts, surroundings: Surroundings) {
    this.#mounts = mounts;
    this.#surroundings = surroundings;
  }

  addSearchPath(searchPath: string): void {
    for (const folder of new Set(searchPath.split(delimiter))) {
      if (this.#addPnpmHome(folder)) continue;
      const real = this.addPath(folder)?.real;
      if (!real || DISTRIBUTION_FOLDERS.includes(real)) continue;
      this.#addSurroundingsOf(real);
      // Tools such as pipx and npm put links here, and the programs elsewhere.
      for (const entry of entriesOf(real)) if (entry.isSymbolicLink()) this.#addLinkedProgram(join(real, entry.name));
    }
  }

  /** A program with its interpreter and its package, and any file that its arguments name. */
  addProgram(executable: string, args: readonly string[] = []): void {
    const program = this.#addInstalled(executable);
    const interpreter = program && readInterpreter(program);
    if (interpreter) this.#addInstalled(interpreter);

    const files = args.filter((arg) => this.#trace(arg)?.stats.isFile());
    for (const file of files) this.addPath(file);
    const script = INTERPRETER.test(basename(executable)) && files[0] ? this.#addInstalled(files[0]) : program;
    if (script) this.#addPackageOf(script);
  }

  /** Returns nothing if the path is missing, or must not be shown. */
  addPath(path: string): Trace | undefined {
    const trace = this.#trace(path);
    if (!trace || this.#surroundings.closed.some((folder) => isWithin(trace.real, folder))) return undefined;
    if (!this.#mounts.accessTo(trace.real)) this.#mounts.add({ kind: 'read', path: trace.real });
    for (const link of trace.links) this.#mounts.add({ kind: 'link', ...link });
    return trace;
  }

  #trace(path: string): Trace | undefined {
    const trace = isAbsolute(path) ? tracePath(path) : undefined;
    if (!trace || !(trace.stats.isFile() || trace.stats.isDirectory())) return undefined;
    return passesThrough(trace, this.#surroundings.untrusted) ? undefined : trace;
  }

  /** Shows all of pnpm's home but its store of packages, where the agent needs one of its own. False for any other folder. */
  #addPnpmHome(folder: string): boolean {
    const trace = this.#trace(folder);
    if (!trace || !isPnpmHome(trace.real) || this.#isTooWide(trace.real)) return false;
    for (const link of trace.links) this.#mounts.add({ kind: 'link', ...link });
    for (const { name } of entriesOf(trace.real)) if (name !== 'store') this.#addInstalled(join(trace.real, name));
    return true;
  }

  #addLinkedProgram(path: string): void {
    const stats = this.#trace(path)?.stats;
    if (stats?.isFile() && stats.mode & 0o111) this.#addInstalled(path);
  }

  #addInstalled(file: string): string | undefined {
    const real = this.#trace(file)?.real;
    if (real) this.#addSurroundingsOf(dirname(real));
    return this.addPath(file)?.real;
  }

  #addSurroundingsOf(folder: string): void {
    const modules = /^.*?\/node_modules(?=\/|$)/.exec(folder)?.[0];
    if (modules) this.addPath(modules);
    else if (PROGRAM_FOLDERS.includes(basename(folder))) this.#addToolchain(dirname(folder));
  }

  #addToolchain(prefix: string): void {
    if (this.#toolchains.has(prefix) || this.#surroundings.closed.includes(prefix)) return;
    this.#toolchains.add(prefix);
    if (this.#addPnpmHome(prefix)) return;
    const name = basename(prefix);
    // `.local/share` is where programs keep the user's data.
    const parts = name === '.local' ? ['lib'] : [...TOOLCHAIN_PARTS, ...(look(join(prefix, 'go.env')) ? GO_PARTS : [])];
    for (const part of parts) if (look(join(prefix, part))) this.addPath(join(prefix, part));
    if (name === '.cargo') this.addPath(join(dirname(prefix), '.rustup'));
    // In a virtual environment this is a link to the interpreter that it was made from.
    if (look(join(prefix, 'pyvenv.cfg'))) this.#addInstalled(join(prefix, 'bin/python'));
  }

  /** A script outside `node_modules` needs its own package, and the `node_modules` folders in which Node would look. */
  #addPackageOf(script: string): void {
    let isFound = script.includes('/node_modules/');
    for (let folder = dirname(script); !this.#isTooWide(folder); folder = dirname(folder)) {
      if (!isFound && ['package.json', 'pyproject.toml'].some((name) => look(join(folder, name)))) {
        isFound = true;
        this.addPath(folder);
      }
      if (isFound) this.addPath(join(folder, 'node_modules'));
    }
  }

  #isTooWide(folder: string): boolean {
    return folder === '/' || this.#surroundings.closed.some((closed) => isWithin(folder, closed));
  }
}

/** The program that a script's first line names. One that it finds through `env` is on PATH. */
function readInterpreter(script: string): string | undefined {
  const start = Buffer.alloc(MAX_SHEBANG_BYTES);
  try {
    const descriptor = openSync(script, 'r');
    readSync(descriptor, start);
    closeSync(descriptor);
  } catch {
    // A binary need not be readable to run.
  }
  return /^#!\s*(\/[^\s\0]+)/.exec(start.toString())?.[1];
}

import { execFile } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { quote } from '../../support/text.js';

const TIMEOUT_MS = 10 * 60_000;
const MAX_OUTPUT_BYTES = 256 * 2 ** 20;

const CONFIG = `[core]
repositoryformatversion = 0
bare = false
compression = 0
fsync = none
protectNTFS = false
[index]
skipHash = true
`;
/** This file outranks every `.gitattributes`, so git converts no content and runs no filter. */
const RAW_CONTENT = '* -text !eol -filter -ident -working-tree-encoding';

export interface GitCall {
  /** Like all paths and output here, it has one character for each byte, since a file's name need not be UTF-8. */
  readonly input?: string;
  readonly env?: Readonly<Record<string, string>>;
  readonly maxBytes?: number;
  readonly signal?: AbortSignal;
  onComplaint?(text: string): void;
}

/** Runs git on a work tree with a git folder of our own, and with no configuration but ours. */
export class PrivateGit {
  readonly #program: string;
  readonly folder: string;
  readonly workTree: string;

  constructor(program: string, folder: string, workTree: string) {
    this.#program = program;
    this.folder = folder;
    this.workTree = workTree;
  }

  async create(): Promise<void> {
    for (const name of ['objects', 'refs', 'info']) await mkdir(join(this.folder, name));
    await writeFile(join(this.folder, 'HEAD'), 'ref: refs/heads/none\n');
    await writeFile(join(this.folder, 'config'), CONFIG);
    await this.setDiffs('text where possible');
  }

  setDiffs(kind: 'text where possible' | 'binary'): Promise<void> {
    return writeFile(join(this.folder, 'info/attributes'), `${RAW_CONTENT} ${kind === 'binary' ? '-diff' : '!diff'}\n`);
  }

  run(
    args: readonly string[],
    { input = '', env, maxBytes = MAX_OUTPUT_BYTES, signal, onComplaint }: GitCall = {},
  ): Promise<string> {
    const variables = {
      GIT_DIR: this.folder,
      GIT_WORK_TREE: this.workTree,
      HOME: this.folder,
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_ATTR_NOSYSTEM: '1',
      LC_ALL: 'C',
      ...env,
    };
    const options = {
      cwd: this.workTree,
      env: variables,
      encoding: 'latin1',
      maxBuffer: maxBytes,
      timeout: TIMEOUT_MS,
    } as const;
    return new Promise((settle, fail) => {
      const child = execFile(this.#program, args, { ...options, signal }, (error, output, complaint) => {
        if (!error && complaint) onComplaint?.(complaint);
        const failure = signal?.aborted
          ? signal.reason
          : error && Object.assign(error, { message: `git failed: ${quote(complaint.trim() || error.message)}` });
        const ending = (): void => (failure ? fail(failure) : settle(output));
        // After an abort this is called at once, while git may still be writing in the folder.
        if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) ending();
        else child.once('exit', ending);
      });
      child.stdin?.on('error', () => {}).end(input, 'latin1');
    });
  }

  async list(args: readonly string[], call?: GitCall): Promise<string[]> {
    return (await this.run(args, call)).split('\0').slice(0, -1);
  }

  /** The path for Node's file functions. */
  onDisk(path: string): Buffer {
    return Buffer.concat([Buffer.from(`${this.workTree}/`), Buffer.from(path, 'latin1')]);
  }
}

export const toBytes = (text: string): string => Buffer.from(text).toString('latin1');
export const toText = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();

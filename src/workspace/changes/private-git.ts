import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { quote } from '../../support/text.js';
import type { ObjectFormat } from './git-index.js';

const TIMEOUT_MS = 10 * 60_000;
const MAX_OUTPUT_BYTES = 256 * 2 ** 20;

const configFor = (format: ObjectFormat): string => `[core]
repositoryformatversion = 1
bare = true
compression = 0
fsync = none
protectNTFS = false
[extensions]
objectFormat = ${format}
[fastimport]
unpackLimit = 0
`;

export interface GitCall {
  /** Like the output, a string has one character for each byte. */
  readonly input?: string | Buffer;
  readonly env?: Readonly<Record<string, string | undefined>>;
  readonly maxBytes?: number;
  readonly signal?: AbortSignal;
}

/** Runs git in a git folder of our own, with no work tree and no configuration but ours. */
export class PrivateGit {
  readonly #program: string;
  readonly folder: string;

  constructor(program: string, folder: string) {
    this.#program = program;
    this.folder = folder;
  }

  async create(format: ObjectFormat): Promise<void> {
    for (const name of ['objects', 'refs']) await mkdir(join(this.folder, name), { recursive: true });
    await writeFile(join(this.folder, 'HEAD'), 'ref: refs/heads/none\n');
    await writeFile(join(this.folder, 'config'), configFor(format));
  }

  /** Gives `work` a folder that is removed afterwards. */
  async withScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
    const folder = await mkdtemp(join(this.folder, 'scratch-'));
    return work(folder).finally(() => rm(folder, { recursive: true, force: true }));
  }

  run(
    args: readonly string[],
    { input = '', env, maxBytes = MAX_OUTPUT_BYTES, signal }: GitCall = {},
  ): Promise<string> {
    const own = { GIT_DIR: this.folder, HOME: this.folder, GIT_CONFIG_NOSYSTEM: '1', GIT_ATTR_NOSYSTEM: '1' };
    const options = {
      cwd: this.folder,
      env: { ...own, LC_ALL: 'C', ...env },
      encoding: 'latin1',
      maxBuffer: maxBytes,
      timeout: TIMEOUT_MS,
    } as const;
    return new Promise((settle, fail) => {
      const child = execFile(this.#program, args, { ...options, signal }, (error, output, complaint) => {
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
}

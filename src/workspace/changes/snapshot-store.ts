import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { writePrivateFiles } from '../../process/private-folder.js';
import type { ChangedFile } from '../../protocol/items.js';
import { findRepository } from '../../sandbox/files/git.js';
import { findTrustedProgram } from '../../sandbox/trusted-programs.js';
import type { Warn } from '../../support/codes.js';
import { CodedError } from '../../support/errors.js';
import { listChanges, makePatch } from './compare.js';
import type { Contents, Delta, FileState } from './deltas.js';
import { PrivateGit } from './private-git.js';
import { Snapshots } from './snapshots.js';

export interface StoreOptions {
  readonly folder: string;
  readonly writableRoots: readonly string[];
  readonly warn: Warn;
}

/** Records a folder, and keeps the contents that it had. */
export class SnapshotStore implements Contents {
  readonly keptBytes: number = 0;

  static async open({ folder, writableRoots }: StoreOptions): Promise<SnapshotStore> {
    const program = await findTrustedProgram('git', writableRoots);
    if (!program) throw new CodedError('changes_untrackable', 'Tracking changes needs git on PATH. Install git.');
    const own = resolve(tmpdir(), `acp-host-changes-${crypto.randomUUID()}`);
    const remove = writePrivateFiles(own, new Map());
    const git = new PrivateGit(program, own, folder);
    await git.create();
    const repository = await findRepository(folder);
    return new SnapshotStore(git, new Snapshots(git, [], repository?.top === folder ? repository : undefined), remove);
  }

  readonly #git: PrivateGit;
  readonly #snapshots: Snapshots;
  readonly close: () => Promise<void>;

  private constructor(git: PrivateGit, snapshots: Snapshots, close: () => Promise<void>) {
    this.#git = git;
    this.#snapshots = snapshots;
    this.close = close;
  }

  async begin(signal?: AbortSignal): Promise<(signal?: AbortSignal) => Promise<Delta[]>> {
    const start = await this.#snapshots.takeStart({ signal });
    return async (signal) => {
      const end = await this.#snapshots.takeEnd({ signal });
      const fields = (await this.#git.list(['diff-tree', '-r', '-z', start, end])).values();
      const deltas: Delta[] = [];
      for (const field of fields) {
        const [oldMode, newMode, oldId, newId] = field.slice(1).split(' ');
        deltas.push({
          path: fields.next().value ?? '',
          before: stateOf(oldMode, oldId),
          after: stateOf(newMode, newId),
        });
      }
      return deltas;
    };
  }

  async describe(deltas: readonly Delta[], signal?: AbortSignal): Promise<{ changes: ChangedFile[]; patch?: string }> {
    const treeOf = async (side: 'before' | 'after'): Promise<string> => {
      const env = { GIT_INDEX_FILE: join(this.#git.folder, crypto.randomUUID()) };
      const lines = deltas.map(({ path, [side]: state }) =>
        state ? `${state.kind === 'link' ? '120000' : `100${state.mode.toString(8)}`} ${state.id}\t${path}\0` : '',
      );
      await this.#git.run(['update-index', '-z', '--index-info'], { env, signal, input: lines.join('') });
      return (await this.#git.run(['write-tree', '--missing-ok'], { env, signal })).trim();
    };
    const comparison = {
      git: this.#git,
      segments: [],
      trees: [await treeOf('before'), await treeOf('after')],
    } as const;
    const changes = await listChanges(comparison);
    return { changes, patch: await makePatch(comparison, changes).catch(() => undefined) };
  }

  async read({ id }: FileState): Promise<Buffer> {
    return Buffer.from(await this.#git.run(['cat-file', 'blob', id]), 'latin1');
  }

  async merge(base: Buffer, ours: Buffer, theirs: Buffer): Promise<Buffer | undefined> {
    const files: string[] = [];
    for (const bytes of [ours, base, theirs]) {
      const file = join(this.#git.folder, crypto.randomUUID());
      await writeFile(file, bytes);
      files.push(file);
    }
    return this.#git.run(['merge-file', '-p', ...files]).then(
      (text) => Buffer.from(text, 'latin1'),
      () => undefined,
    );
  }

  async keepOnly(_states: Iterable<FileState>): Promise<void> {}
}

function stateOf(mode = '0', id = ''): FileState | undefined {
  if (Number(mode) === 0) return undefined;
  return { kind: mode === '120000' ? 'link' : 'file', mode: Number.parseInt(mode, 8) & 0o7777, id, isKept: true };
}

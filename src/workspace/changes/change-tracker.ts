import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { writePrivateFiles } from '../../process/private-folder.js';
import type { ChangedFile } from '../../protocol/items.js';
import { findRepository } from '../../sandbox/files/git.js';
import { findTrustedProgram } from '../../sandbox/trusted-programs.js';
import { ignore } from '../../support/cleanup.js';
import type { Warn } from '../../support/codes.js';
import { withSignal } from '../../support/deadline.js';
import { CodedError, messageOf } from '../../support/errors.js';
import { segmentsBelow } from '../../support/paths.js';
import { formatBytes, quote } from '../../support/text.js';
import { listChanges, MAX_PATCH_BYTES, makePatch } from './compare.js';
import { PrivateGit } from './private-git.js';
import { excludeFileOf, Snapshots } from './snapshots.js';

export interface Changes {
  readonly changes?: readonly ChangedFile[];
  readonly patch?: string;
}

interface Store {
  readonly git: PrivateGit;
  readonly segments: readonly string[];
  readonly snapshots: Snapshots;
}

/** Finds what changes in a workspace during a turn, whoever changes it. It measures one turn at a time. */
export class ChangeTracker {
  readonly #workspace: string;
  readonly #writableRoots: readonly string[];
  readonly #warn: Warn;
  #store: Store | undefined;
  #removeFolder: (() => Promise<void>) | undefined;
  #latest: Promise<(() => Promise<Changes>) | undefined> = Promise.resolve(undefined);

  constructor(workspace: string, writableRoots: readonly string[], warn: Warn) {
    this.#writableRoots = writableRoots;
    this.#workspace = workspace;
    this.#warn = warn;
  }

  /** Records the workspace. Returns the function that compares it with that, which never rejects. */
  begin(signal: AbortSignal): Promise<() => Promise<Changes>> {
    const begun = withSignal({ signals: [signal] }, (own) => this.#begin(own));
    this.#latest = begun.catch(() => undefined);
    return begun;
  }

  /** A turn that has not been read to its end still gets its changes. */
  async close(): Promise<void> {
    await (await this.#latest)?.();
    await this.#removeFolder?.();
  }

  async #begin(signal: AbortSignal): Promise<() => Promise<Changes>> {
    try {
      const store = this.#store ?? (await this.#createStore());
      this.#store = store;
      const start = await store.snapshots.takeStart({ signal, onComplaint: this.#onComplaint });
      let finished: Promise<Changes> | undefined;
      return () => {
        finished ??= this.#finish(store, start);
        return finished;
      };
    } catch (error) {
      await this.#discardStore();
      if (signal.aborted || error instanceof CodedError) throw error;
      throw new CodedError('changes_untrackable', `The workspace could not be recorded: ${messageOf(error)}`, {
        cause: error,
      });
    }
  }

  async #finish({ git, segments, snapshots }: Store, start: string): Promise<Changes> {
    try {
      const end = await snapshots.takeEnd({ onComplaint: this.#onComplaint });
      if (end === start) return { changes: [], patch: '' };
      const comparison = { git, segments, trees: [start, end] } as const;
      const changes = await listChanges(comparison);
      const patch = await makePatch(comparison, changes).catch(ignore);
      if (typeof patch === 'string') return { changes, patch };
      const limit = formatBytes(MAX_PATCH_BYTES);
      this.#warn(
        'patch_omitted',
        `The patch is left out: it, or a file in it, is larger than ${limit} or cannot be text. The list of changes is whole.`,
      );
      return { changes };
    } catch (error) {
      this.#warn('changes_incomplete', `The changes of this turn are unknown: ${messageOf(error)}`);
      await this.#discardStore();
      return {};
    }
  }

  async #createStore(): Promise<Store> {
    const program = await findTrustedProgram('git', this.#writableRoots);
    if (!program)
      throw new CodedError(
        'changes_untrackable',
        'Tracking changes needs git on PATH, outside the folders that the agent can write. Install git.',
      );
    const folder = resolve(tmpdir(), `acp-host-changes-${crypto.randomUUID()}`);
    this.#removeFolder = writePrivateFiles(folder, new Map());
    const alone = new PrivateGit(program, folder, this.#workspace);
    await alone.create();

    const repository = await findRepository(this.#workspace);
    const segments = (repository && segmentsBelow(repository.top, this.#workspace)) ?? [];
    const git = new PrivateGit(program, folder, repository?.top ?? this.#workspace);
    // The rules of a repository that ignores the whole workspace would hide every change.
    if (segments.length > 0 && (await isIgnored(git, segments.join('/'), repository && excludeFileOf(repository))))
      return { git: alone, segments: [], snapshots: new Snapshots(alone, [], undefined) };
    return { git, segments, snapshots: new Snapshots(git, segments, repository) };
  }

  /** A git that was stopped may have left the index locked or half done. */
  async #discardStore(): Promise<void> {
    this.#store = undefined;
    await this.#removeFolder?.().catch(ignore);
  }

  readonly #onComplaint = (text: string): void =>
    this.#warn('changes_incomplete', `Some changes may be missing: ${quote(text.trim())}`);
}

function isIgnored(git: PrivateGit, folder: string, excludeFile = ''): Promise<boolean> {
  const args = ['-c', `core.excludesFile=${excludeFile}`, 'check-ignore', '--quiet', '--no-index', '--', `./${folder}`];
  return git.run(args).then(
    () => true,
    () => false,
  );
}

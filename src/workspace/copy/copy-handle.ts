import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { look } from '../../sandbox/files/trace-path.js';
import { ignore } from '../../support/cleanup.js';
import { codeOf } from '../../support/errors.js';
import { oneAtATime } from '../../support/one-at-a-time.js';
import type { WorkspaceDiff } from '../history.js';
import type { ApplyOptions, ApplyResult, CommitOptions, CommitResult } from '../way-back/options.js';
import { WayBack, type WayBackOptions } from '../way-back/way-back.js';
import { hasOtherWork, noteDelivery } from './other-work.js';
import { copyIsGone, type PrivateCopy, RECORD_FILE, type Release } from './private-copy.js';

/** It exists from a session's start until the copy has been found worth keeping. So it outlasts a kill. */
const UNSETTLED_FILE = 'unsettled';

interface Held {
  readonly kind: 'held';
  readonly wayBack: WayBack;
  readonly release: Release;
}

/** `emptied` is a copy that was removed because it had no work left. */
type State = Held | { readonly kind: 'free' | 'emptied' | 'discarded' };

/** What can be done with one copy, by its session or from outside. It decides when the copy is removed. */
export class CopyHandle {
  readonly copy: PrivateCopy;
  readonly #options: WayBackOptions;
  readonly #inOrder = oneAtATime();
  #state: State = { kind: 'free' };

  constructor(copy: PrivateCopy, options: WayBackOptions) {
    this.copy = copy;
    this.#options = options;
  }

  /** Keeps the copy for a session until `close()`. */
  async keepFor(wayBack: WayBack, release: Release): Promise<void> {
    await writeFile(this.#unsettled, '');
    this.#state = { kind: 'held', wayBack, release };
  }

  diff(): Promise<WorkspaceDiff> {
    return this.#inOrder(() => {
      if (this.#state.kind === 'emptied') return { changes: [], patch: '' };
      const { failedCheck } = this.copy.record;
      return this.#use(async ({ wayBack }) => ({ ...(await wayBack.diff()), ...(failedCheck && { failedCheck }) }));
    });
  }

  apply(options?: ApplyOptions): Promise<ApplyResult> {
    return this.#inOrder(() =>
      this.#state.kind === 'emptied' ? { changes: [] } : this.#deliver((wayBack) => wayBack.apply(options)),
    );
  }

  commit(options: CommitOptions): Promise<CommitResult> {
    return this.#inOrder(() => this.#deliver((wayBack) => wayBack.commit(options)));
  }

  /** It does not open the record of changes, which may be damaged. */
  discard(): Promise<void> {
    return this.#inOrder(async () => {
      const release = await this.copy.hold().catch((error: unknown) => {
        if (codeOf(error) !== 'workspace_gone') throw error;
      });
      if (release) await this.copy.remove().finally(release);
      this.#state = { kind: 'discarded' };
    });
  }

  /** Ends the session's hold, and removes the copy unless it has work. */
  close(): Promise<void> {
    return this.#inOrder(async () => {
      const held = this.#state;
      if (held.kind !== 'held') return;
      this.#state = { kind: 'free' };
      await this.#settle(held).finally(() => letGo(held));
    });
  }

  /** Does what `close()` would have done, if the copy's session was killed. Resolves to whether the copy is left. */
  async settleAfterKill(): Promise<boolean> {
    if (look(this.#unsettled)) await this.#inOrder(() => this.#use((held) => this.#settle(held), 1)).catch(ignore);
    return look(join(this.copy.folder, RECORD_FILE)) !== undefined;
  }

  get #unsettled(): string {
    return join(this.copy.folder, UNSETTLED_FILE);
  }

  #deliver<Result>(job: (wayBack: WayBack) => Promise<Result>): Promise<Result> {
    return this.#use(async (held) => {
      const result = await job(held.wayBack);
      // The work has arrived. If this fails, the copy is only kept for longer.
      await noteDelivery(this.copy).catch(ignore);
      if (held !== this.#state) await this.#settle(held);
      return result;
    });
  }

  async #use<Result>(job: (held: Held) => Promise<Result>, lockTries?: number): Promise<Result> {
    if (this.#state.kind === 'held') return job(this.#state);
    if (this.#state.kind !== 'free') throw copyIsGone(this.copy.id);
    const release = await this.copy.hold(lockTries);
    const wayBack = await WayBack.open(this.copy, this.#options).catch(async (error: unknown) => {
      await release();
      throw error;
    });
    const held: Held = { kind: 'held', wayBack, release };
    return job(held).finally(() => letGo(held));
  }

  /** In any doubt the copy stays. */
  async #settle({ wayBack }: Held): Promise<void> {
    try {
      if ((await wayBack.hasPendingChanges()) || (await hasOtherWork(this.copy, wayBack.isRecorded)))
        return await rm(this.#unsettled, { force: true });
      await this.copy.remove();
      this.#state = { kind: 'emptied' };
    } catch {}
  }
}

function letGo({ wayBack, release }: Held): Promise<void> {
  return wayBack.close().finally(release);
}

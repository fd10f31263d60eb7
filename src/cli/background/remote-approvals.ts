import { setImmediate as afterPendingWork } from 'node:timers/promises';
import type { Approval, Settlement } from '../../live/index.js';
import { ignore } from '../../support/cleanup.js';
import { stop, stopSignal } from '../interrupts.js';
import { detached } from '../turn-verdict.js';
import type { askApproval } from '../view/approval-dialog.js';
import { canAsk } from '../view/dialog.js';
import { screen } from '../view/screen.js';
import { inOwnColours, safeLine } from '../view/style.js';
import type { OwnerLink } from './owner-link.js';

const CTRL_D = '\x04';

/** Puts an owner's approvals to the person at this terminal. The first answer from any terminal counts. */
export class RemoteApprovals {
  readonly #link: OwnerLink;
  readonly #name: string;
  readonly #approve: typeof askApproval;
  readonly #open = new Map<string, AbortController>();

  constructor(link: OwnerLink, name: string, approve: typeof askApproval) {
    this.#link = link;
    this.#name = name;
    this.#approve = approve;
  }

  show(approval: Approval): void {
    if (!canAsk()) {
      noteWaitingApproval(this.#name);
      return;
    }
    const closer = new AbortController();
    this.#open.set(approval.id, closer);
    // A call fails only when the owner has gone, which the turn reports.
    this.#ask(approval, closer.signal).catch(ignore);
  }

  settle(approvalId: string, { by, approved }: Settlement): void {
    this.#open.get(approvalId)?.abort();
    if (this.#open.delete(approvalId) && by === 'client')
      screen.note(`It was ${approved ? 'allowed' : 'denied'} in another terminal.`);
  }

  close(): void {
    for (const closer of this.#open.values()) closer.abort();
  }

  async #ask({ id, request, delegate }: Approval, signal: AbortSignal): Promise<void> {
    const described = await this.#link.call('describe', id);
    if (described === undefined || signal.aborted) return;
    const context = { signal, delegate, described: inOwnColours(described) };
    const leaveOnCtrlD = (text: string | undefined, key: { name?: string }): void => {
      if (text === CTRL_D && key.name === 'd' && screen.hasDialog) stop(detached);
    };
    process.stdin.prependListener('keypress', leaveOnCtrlD);
    const decision = await this.#approve(request, context, undefined).finally(() =>
      process.stdin.off('keypress', leaveOnCtrlD),
    );
    // A dialog that closes with its terminal comes to a denial, which nobody chose. The question must stay open.
    await afterPendingWork();
    if (stopSignal.aborted || signal.aborted) return;
    this.#open.delete(id);
    const answer =
      typeof decision === 'string'
        ? { approved: decision === 'allow' }
        : { approved: decision.decision === 'approved', optionId: decision.optionId };
    if (!(await this.#link.call('answer', { approvalId: id, ...answer })))
      screen.note('That answer came too late, and changed nothing.');
  }
}

export function noteWaitingApproval(name: string): void {
  screen.note(safeLine(`An approval is waiting. To answer it: acp-host chat --session ${name}`));
}

import { basename } from 'node:path';
import type { AgentEvent, Session, SessionBinding, Turn, TurnResult, WorkspaceSnapshot } from '../../session/index.js';
import { ignore } from '../../support/cleanup.js';
import { chooseAgent } from '../agent-choice.js';
import { AgentLog } from '../agent-log.js';
import { failureOfBudget } from '../budget-flags.js';
import { copyOf, reportOn } from '../copies/closing.js';
import type { Copy, CopyReport } from '../copies/way-back.js';
import { describeFailure, type Failure } from '../failures.js';
import { stopReason, stopSignal } from '../interrupts.js';
import type { SessionFlags } from '../session-flags.js';
import { abandoned, failureOfTurn, timedOut } from '../turn-verdict.js';
import { verificationOf } from '../verify-flags.js';
import { withSession } from '../with-session.js';

export interface Prompt {
  readonly text: string;
  readonly images: readonly Uint8Array[];
}

/** One agent's run in a comparison, and all that is known of it so far. */
export class Contender {
  readonly number: number;
  readonly name: string;
  readonly flags: SessionFlags;
  readonly log: AgentLog;
  stage: 'waiting' | 'starting' | 'working' | 'closing' | 'ended' = 'waiting';
  /** The title of the tool that is running. The agent chose it. */
  activity: string | undefined;
  toolCalls = 0;
  binding: SessionBinding | undefined;
  turn: Turn | undefined;
  result: TurnResult | undefined;
  workspace: CopyReport | undefined;
  lines: { readonly added: number; readonly removed: number } | undefined;
  error: unknown;
  #copy: Copy | undefined;

  constructor(number: number, flags: SessionFlags) {
    const agent = chooseAgent(flags);
    this.number = number;
    // A command's arguments can be secret, so they are no part of its name.
    this.name = flags.agent ?? flags.like ?? basename(Object(agent).command);
    this.flags = flags;
    this.log = new AgentLog(flags);
  }

  /** Nothing if it has succeeded. */
  get failure(): Failure | undefined {
    const unfinished = this.result ? undefined : this.turn ? abandoned : stopReason();
    const error = this.error ?? unfinished;
    return error === undefined ? undefined : describeFailure(error);
  }

  /** It never rejects, so that the others go on. */
  async run(prompt: Prompt, from: WorkspaceSnapshot): Promise<void> {
    const { flags } = this;
    this.stage = 'starting';
    const isolate = { from, exclude: flags.isolateExclude, label: `${this.name} #${this.number}` };
    const work = (session: Session): Promise<void> => this.#work(session, prompt);
    try {
      const permissions = flags.permissions ?? 'deny';
      await withSession({ ...flags, permissions }, this.log, 'quiet', work, { isolate, host: undefined });
    } catch (error) {
      this.error ??= error;
    }
    if (this.#copy) {
      this.workspace = await reportOn(this.#copy);
      const { patch } = (await this.#copy.diff().catch(ignore)) ?? {};
      this.lines = patch === undefined ? undefined : countLines(patch);
    }
    this.stage = 'ended';
  }

  async #work(session: Session, { text, images }: Prompt): Promise<void> {
    const { attach: attachments, timeout: timeoutMs = Number.POSITIVE_INFINITY } = this.flags;
    this.binding = session.binding;
    this.#copy = copyOf(session);
    this.workspace = this.#copy && { id: this.#copy.id, path: this.#copy.path, state: 'kept' };
    stopSignal.throwIfAborted();
    this.stage = 'working';
    try {
      const options = { images, attachments, timeoutMs, signal: stopSignal, ...verificationOf(this.flags) };
      this.turn = session.prompt(text, options);
      for await (const event of this.turn) this.#observe(event);
      const result = await this.turn.result;
      this.result = result;
      this.error =
        failureOfBudget(result) ?? (result.cancelRequested ? (stopReason() ?? timedOut) : failureOfTurn(result));
    } finally {
      this.stage = 'closing';
    }
  }

  #observe({ type, payload }: AgentEvent): void {
    if (type !== 'item.started' && type !== 'item.updated' && type !== 'item.completed') return;
    if (!payload.details || !('toolKind' in payload.details)) return;
    if (type === 'item.started') this.toolCalls++;
    this.activity = type === 'item.completed' ? undefined : payload.title;
  }
}

function countLines(patch: string): Contender['lines'] {
  const lines = { added: 0, removed: 0 };
  let isInHunk = false;
  for (const [line] of patch.matchAll(/[^\n]+/g)) {
    if (line.startsWith('diff --git ')) isInHunk = false;
    else if (line.startsWith('@@ ')) isInHunk = true;
    else if (isInHunk && line.startsWith('+')) lines.added++;
    else if (isInHunk && line.startsWith('-')) lines.removed++;
  }
  return lines;
}

import { type AgentEvent, type AgentEventOutput, createEventOutput } from '../protocol/events.js';
import { parseAgentTurnId } from '../protocol/ids.js';
import type { AgentInputPart } from '../protocol/input.js';
import type { AgentProviderSession, AgentProviderTurnExecution } from '../runtime/session-contracts.js';
import { ignore } from '../support/cleanup.js';
import { onAbort, startTimer } from '../support/deadline.js';
import { deferred } from '../support/deferred.js';
import { Approvals } from './approvals.js';
import { AcpHostError } from './errors.js';
import type { PolicyScope } from './permissions.js';
import { type TurnResult, TurnSummary } from './turn-result.js';
import type { Warnings } from './warnings.js';

/** One prompt and the agent's work on it. Iterate over its events, await `result`, or do both in that order. */
export interface Turn extends AsyncIterable<AgentEvent> {
  /**
   * Resolves for every outcome that the agent confirmed, failures included. Rejects with `AgentOutcomeUnknownError`
   * if there was none, and with another error if the prompt was never sent. If nobody iterates, it drains the events.
   */
  readonly result: Promise<TurnResult>;
  /** Asks the agent to stop, and waits until it has. `result` tells how the turn really ended. */
  cancel(): Promise<void>;
}

export interface TurnPlan {
  readonly session: AgentProviderSession;
  readonly parts: readonly AgentInputPart[];
  readonly timeoutMs: number;
  readonly signal: AbortSignal | undefined;
  readonly policy: PolicyScope;
  readonly warnings: Warnings;
  /** Must succeed before the prompt may be sent. */
  prepare(): Promise<void>;
}

interface Started {
  readonly execution: AgentProviderTurnExecution;
  readonly outputs: AsyncIterator<AgentEventOutput>;
  readonly first: Promise<IteratorResult<AgentEventOutput>>;
}

type StopReason = 'user_requested' | 'timeout';

export class RunningTurn implements Turn {
  readonly #plan: TurnPlan;
  readonly #turnId = parseAgentTurnId(crypto.randomUUID());
  readonly #result = deferred<TurnResult>();
  readonly #summary: TurnSummary;
  readonly #approvals: Approvals;
  readonly #disarm: (() => void)[] = [];
  readonly #started: Promise<Started>;
  readonly #events = this.#read();
  #stopReason: StopReason | undefined;
  #claimed = false;
  #over = false;

  constructor(plan: TurnPlan) {
    this.#plan = plan;
    this.#summary = new TurnSummary(plan.policy.cwd);
    this.#approvals = new Approvals(plan.policy, (request) => this.#summary.observeDenial(request));
    this.#result.promise.catch(ignore);
    this.#started = this.#start();
    this.#started.catch((error: unknown) => this.#end({ error }));
    this.#disarm.push(
      startTimer(plan.timeoutMs, () => void this.#stop('timeout')),
      onAbort(plan.signal, () => void this.#stop('user_requested')),
    );
  }

  get isOver(): boolean {
    return this.#over;
  }

  get result(): Promise<TurnResult> {
    // A caller who takes `result` and then iterates, in one breath, still gets the events.
    queueMicrotask(() => void this.#drainIfUnclaimed());
    return this.#result.promise;
  }

  [Symbol.asyncIterator](): AsyncIterator<AgentEvent> {
    if (this.#claimed) {
      throw new AcpHostError(
        'events_consumed',
        "A turn's events can be read once. Iterate before you await its result or cancel it.",
      );
    }
    this.#claimed = true;
    return {
      next: () => this.#events.next(),
      return: async () => {
        await Promise.all([this.#stop('user_requested'), this.#drain()]);
        return { done: true, value: undefined };
      },
    };
  }

  async cancel(): Promise<void> {
    await this.#stop('user_requested');
    await this.#drainIfUnclaimed();
  }

  /** Ends the agent's work, and leaves the events to whoever comes for them. */
  interrupt(): Promise<void> {
    return this.#stop('user_requested');
  }

  async #start(): Promise<Started> {
    const { session, parts, prepare } = this.#plan;
    await prepare();
    const execution = session.startTurn({ turnId: this.#turnId, interactionMode: 'default', parts });
    if (this.#stopReason) await session.interruption.interruptTurn({ turnId: this.#turnId, reason: this.#stopReason });
    const outputs = execution.outputs[Symbol.asyncIterator]();
    const first = outputs.next();
    first.catch(ignore);
    return { execution, outputs, first };
  }

  async #stop(reason: StopReason): Promise<void> {
    if (this.#over) return;
    this.#stopReason ??= reason;
    this.#approvals.abandon();
    try {
      await this.#started;
      await this.#plan.session.interruption.interruptTurn({ turnId: this.#turnId, reason: this.#stopReason });
    } catch {
      // The turn has ended already, or its outcome is unknown. `result` says which.
    }
    // Nobody may ever read this turn to its end, and its timer must not keep the process alive.
    for (const disarm of this.#disarm) disarm();
  }

  async *#read(): AsyncGenerator<AgentEvent> {
    try {
      const { execution, outputs, first } = await this.#started;
      for (let pull = await first; !pull.done; pull = await outputs.next()) {
        const { event } = pull.value;
        while (event.type !== 'turn.started') {
          const warning = this.#plan.warnings.take();
          if (!warning) break;
          yield this.#observe(createEventOutput(event, 'runtime.warning', warning).event, execution);
        }
        yield this.#observe(event, execution);
      }
    } catch (error) {
      this.#end({ error });
      throw error;
    }
  }

  #observe(event: AgentEvent, execution: AgentProviderTurnExecution): AgentEvent {
    this.#summary.observe(event);
    if (!this.#stopReason) this.#approvals.observe(event, execution);
    if (event.type === 'turn.completed') this.#end({ result: this.#summary.finish(event.payload) });
    return event;
  }

  #end(ending: { result: TurnResult } | { error: unknown }): void {
    this.#over = true;
    this.#approvals.abandon();
    for (const disarm of this.#disarm) disarm();
    if ('result' in ending) this.#result.resolve(ending.result);
    else this.#result.reject(ending.error);
  }

  async #drainIfUnclaimed(): Promise<void> {
    if (this.#claimed) return;
    this.#claimed = true;
    await this.#drain().catch(ignore);
  }

  async #drain(): Promise<void> {
    while (!(await this.#events.next()).done);
  }
}

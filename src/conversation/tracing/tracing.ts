import { type Context, context, type Tracer } from '@opentelemetry/api';
import type { AgentEvent } from '../../protocol/events.js';
import type { TurnStep } from '../turn-contracts.js';
import { type TracedAgent, TurnSpan } from './turn-span.js';

/** Makes the spans of one session and its delegates. */
export class Tracing {
  readonly #tracer: Tracer;
  readonly #recordsContent: boolean;
  #latest: TurnSpan | undefined;

  constructor(tracer: Tracer, recordsContent: boolean) {
    this.#tracer = tracer;
    this.#recordsContent = recordsContent;
  }

  /** For one turn of the session. Call it where the caller's context is active. */
  observeTurn(agent: TracedAgent, prompt: string): TurnStep {
    const span = this.#newSpan(agent, context.active(), prompt);
    return harmless({
      observe: (event) => {
        if (event.type === 'turn.started') this.#latest = span;
        span.observe(event);
      },
      observeLoss: (error) => span.observeLoss(error),
    });
  }

  /** For every turn of a delegate. Each is a child of the session's latest turn, which may have ended. */
  observeDelegate(agent: TracedAgent): TurnStep {
    let span: TurnSpan | undefined;
    return harmless({
      observe: (event: AgentEvent) => {
        if (event.type === 'turn.started') span = this.#newSpan(agent, this.#latest?.context ?? context.active());
        span?.observe(event);
      },
      observeLoss: (error) => span?.observeLoss(error),
    });
  }

  #newSpan(agent: TracedAgent, parent: Context, prompt?: string): TurnSpan {
    return new TurnSpan({ tracer: this.#tracer, parent, agent, prompt, recordsContent: this.#recordsContent });
  }
}

/** A broken tracer must not decide how a turn ends. */
function harmless(observer: Required<Pick<TurnStep, 'observe' | 'observeLoss'>>): TurnStep {
  const quietly = (work: () => void): void => {
    try {
      work();
    } catch {
      // The span is lost, and nothing else.
    }
  };
  return {
    observe: (event, turn) => quietly(() => observer.observe(event, turn)),
    observeLoss: (error) => quietly(() => observer.observeLoss(error)),
  };
}

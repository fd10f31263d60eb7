import {
  type AgentEvent,
  type AgentEventOutput,
  type AgentTurnCompletion,
  createEventOutput,
} from '../protocol/events.js';
import type { AgentInputPart } from '../protocol/input.js';
import { AgentOutcomeUnknownError } from '../runtime/errors.js';
import { NOT_DISPATCHED_REASON } from '../runtime/not-dispatched.js';
import type { AgentProviderTurnExecution } from '../runtime/session-contracts.js';
import type { Review } from './turn-contracts.js';

type Pull = IteratorResult<AgentEventOutput>;

/** Joins a prompt and its follow-ups into one turn, with one start and one ending. They all have the turn's ID. */
export function withFollowUps(
  first: AgentProviderTurnExecution,
  review: (completion: AgentTurnCompletion) => Promise<Review>,
  send: (parts: readonly AgentInputPart[]) => Promise<AgentProviderTurnExecution>,
): AgentProviderTurnExecution {
  let current = first;
  let outputs = first.outputs[Symbol.asyncIterator]();

  function onPull(pull: Pull): Pull | Promise<Pull> {
    const event = pull.done ? undefined : pull.value.event;
    return event?.type === 'turn.completed' ? onAnswer(pull.value, event) : pull;
  }

  async function onAnswer(output: AgentEventOutput, event: AgentEvent<'turn.completed'>): Promise<Pull> {
    await outputs.return?.();
    const { ending, prompt } = await review(event.payload);
    const afterStart = prompt && (await ask(prompt));
    return afterStart
      ? onPull(afterStart)
      : { value: ending === event.payload ? output : createEventOutput(event, 'turn.completed', ending) };
  }

  /** Returns the first output after the follow-up's own start, or nothing if it was not sent. */
  async function ask(prompt: readonly AgentInputPart[]): Promise<Pull | undefined> {
    try {
      current = await send(prompt);
      outputs = current.outputs[Symbol.asyncIterator]();
      await outputs.next();
      const pull = await outputs.next();
      const event = pull.done ? undefined : pull.value.event;
      return event?.type === 'turn.completed' && event.payload.reason === NOT_DISPATCHED_REASON ? undefined : pull;
    } catch (error) {
      // Any error but an unknown outcome would tell the caller that nothing was sent.
      if (error instanceof AgentOutcomeUnknownError) throw error;
      return undefined;
    }
  }

  const iterator: AsyncIterator<AgentEventOutput> = {
    next: () => outputs.next().then(onPull),
    return: async () => (await outputs.return?.()) ?? { done: true, value: undefined },
  };
  return {
    turnId: first.turnId,
    outputs: { [Symbol.asyncIterator]: () => iterator },
    resolveRequest: (answer) => current.resolveRequest(answer),
    steer: async (text) => (await current.steer?.(text)) ?? false,
  };
}

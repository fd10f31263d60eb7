import { type AgentEventOutput, type AgentTurnCompletion, createEventOutput } from '../protocol/events.js';
import type { AgentInputPart } from '../protocol/input.js';
import { AgentOutcomeUnknownError } from '../runtime/errors.js';
import { NOT_DISPATCHED_REASON } from '../runtime/not-dispatched.js';
import type { AgentProviderTurnExecution } from '../runtime/session-contracts.js';

/** Judges one answer. `ending` is how the turn ends if there is no `prompt`, or if that cannot be sent. */
export type FollowUp = (
  completion: AgentTurnCompletion,
) => Promise<{ readonly ending: AgentTurnCompletion; readonly prompt?: readonly AgentInputPart[] }>;

type Send = (parts: readonly AgentInputPart[]) => Promise<AgentProviderTurnExecution>;

/** Joins a prompt and its follow-ups into one turn, with one start and one ending. They all have the turn's ID. */
export function withFollowUps(
  first: AgentProviderTurnExecution,
  followUp: FollowUp,
  send: Send,
): AgentProviderTurnExecution {
  let current = first;

  async function* outputs(): AsyncGenerator<AgentEventOutput> {
    let earlier: AgentEventOutput | undefined;
    for (;;) {
      let last: AgentEventOutput | undefined;
      try {
        for await (const output of current.outputs) {
          last = output;
          const { type } = output.event;
          if (type !== 'turn.completed' && !(type === 'turn.started' && earlier)) yield output;
        }
      } catch (error) {
        // Any error but an unknown outcome would tell the caller that nothing was sent.
        if (!earlier || error instanceof AgentOutcomeUnknownError) throw error;
      }
      if (last?.event.type !== 'turn.completed' || (earlier && last.event.payload.reason === NOT_DISPATCHED_REASON))
        break;

      const { ending, prompt } = await followUp(last.event.payload);
      earlier = createEventOutput(last.event, 'turn.completed', ending);
      const next = prompt && (await send(prompt).catch(() => undefined));
      if (!next) break;
      current = next;
    }
    if (earlier) yield earlier;
  }

  return {
    turnId: first.turnId,
    outputs: outputs(),
    resolveRequest: (answer) => current.resolveRequest(answer),
    steer: async (text) => (await current.steer?.(text)) ?? false,
  };
}

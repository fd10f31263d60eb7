import type { AgentEvent } from '../../protocol/events.js';
import type { AgentInputPart } from '../../protocol/input.js';
import type { AgentProviderSession } from '../../runtime/session-contracts.js';
import type { Warn } from '../../support/codes.js';

/** A slash command works only at the very start of a prompt. */
export function isSlashCommand([first]: readonly AgentInputPart[]): boolean {
  return first?.type === 'text' && /^\s*\/[\w:.-]+(\s|$)/.test(first.text);
}

/** Carries instructions ahead of the first prompt that is really sent, for an agent that has no better way. */
export class InstructionsInPrompt {
  readonly #part: AgentInputPart;
  readonly #warn: Warn;
  #state: 'waiting' | 'in a turn' | 'delivered' = 'waiting';

  constructor(instructions: string, warn: Warn) {
    this.#part = { type: 'text', text: `<instructions>\n${instructions}\n</instructions>\n\n` };
    this.#warn = warn;
  }

  wrap(source: AgentProviderSession): AgentProviderSession {
    return {
      ...source,
      startTurn: (input) => {
        if (this.#state !== 'waiting' || this.#mustWaitFor(input.parts)) return source.startTurn(input);
        return source.startTurn({
          ...input,
          parts: [this.#part, ...input.parts],
          onProviderExecutionStarted: () => {
            input.onProviderExecutionStarted?.();
            this.#state = 'in a turn';
          },
        });
      },
    };
  }

  /** Gemini leaves a canceled turn out of its history, so only a completed turn delivers the instructions. */
  observe({ type, payload }: AgentEvent): void {
    if (type !== 'turn.completed' || this.#state !== 'in a turn') return;
    this.#state = payload.outcome === 'completed' ? 'delivered' : 'waiting';
  }

  #mustWaitFor(parts: readonly AgentInputPart[]): boolean {
    if (!isSlashCommand(parts)) return false;
    this.#warn('instructions_in_prompt', 'This prompt is a slash command, so the instructions wait for the next one.');
    return true;
  }
}

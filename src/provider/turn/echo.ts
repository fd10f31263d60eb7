import type { SessionUpdate } from '@agentclientprotocol/sdk';
import type { AgentInputPart } from '../../protocol/input.js';

const OTHER_OUTPUT: readonly string[] = ['agent_thought_chunk', 'tool_call', 'tool_call_update', 'plan'];
/** A shorter prompt may be a greeting, which a model can answer in the same words. */
const MIN_PROMPT_LENGTH = 20;

/** Tells whether an agent has only repeated the prompt, as one does when its model refuses the key. */
export class Echo {
  /** What is still to be repeated, or nothing once the agent has said or done anything else. */
  #rest: string | undefined;

  constructor(parts: readonly AgentInputPart[]) {
    const prompt = withoutSpace(parts.map((part) => (part.type === 'text' ? part.text : '')).join(''));
    if (prompt.length >= MIN_PROMPT_LENGTH) this.#rest = prompt;
  }

  get isWholeAnswer(): boolean {
    return this.#rest === '';
  }

  follow(update: SessionUpdate): void {
    if (this.#rest === undefined) return;
    if (OTHER_OUTPUT.includes(update.sessionUpdate)) this.#rest = undefined;
    else if (update.sessionUpdate === 'agent_message_chunk') {
      const said = update.content.type === 'text' ? withoutSpace(update.content.text) : undefined;
      this.#rest = said !== undefined && this.#rest.startsWith(said) ? this.#rest.slice(said.length) : undefined;
    }
  }
}

function withoutSpace(text: string): string {
  return text.replace(/\s+/g, '');
}

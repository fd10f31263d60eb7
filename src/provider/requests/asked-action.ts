import { isDeepStrictEqual } from 'node:util';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { AgentApprovalRequest } from '../../protocol/requests.js';
import { hasArguments, keepsTargets, keepsText } from '../turn/tool-comparison.js';
import type { ToolHistory, ToolState } from '../turn/tool-history.js';

/**
 * The action that one approval is about. It follows the agent's updates until it is answered. It keeps a state of its
 * own, because a second approval with the same tool call ID is about another action.
 */
export class AskedAction {
  readonly #history: ToolHistory;
  #state: ToolState;

  constructor(state: ToolState, history: ToolHistory) {
    this.#state = state;
    this.#history = history;
  }

  toSubject(itemId: string): AgentApprovalRequest['subject'] {
    const { earlier, incomplete } = this.#history;
    const toolCall = this.#history.withoutStaleClaims(this.#state.details);
    const title = this.#state.title || toolCall.toolName || 'Tool call';
    const subject: AgentApprovalRequest['subject'] = { kind: 'tool', title, itemId, toolCall };
    if (earlier.length > 0) subject.earlier = [...earlier];
    if (incomplete) subject.incomplete = true;
    return subject;
  }

  /** Returns whether the update makes it another action than the one that was shown. */
  revise(update: ToolCallUpdate, bytes: number): boolean {
    if (update.status === 'completed' || update.status === 'failed') return false;
    const { earlier, incomplete } = this.#history;
    const { title } = this.#state;
    const shown = this.#history.withoutStaleClaims(this.#state.details);
    this.#state = this.#history.note(this.#state, update, bytes);
    const now = this.#history.withoutStaleClaims(this.#state.details);

    // OpenCode gives the arguments in one form in its updates, and in another in its request.
    const argumentsWereShown = [shown, ...earlier].some(({ input }) => isDeepStrictEqual(input, now.input));
    const same =
      now.toolKind === shown.toolKind &&
      now.serverName === shown.serverName &&
      now.toolName === shown.toolName &&
      now.commandSummary === shown.commandSummary &&
      this.#history.incomplete === incomplete &&
      argumentsWereShown &&
      keepsTargets(now, shown) &&
      keepsText(now, shown) &&
      (hasArguments(now) || this.#state.title === title);
    return !same;
  }
}

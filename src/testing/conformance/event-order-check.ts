import assert from 'node:assert/strict';
import type { AgentEvent, AgentItem, AgentSessionId, AgentTurnCompletion, AgentTurnId } from '../../protocol/index.js';
import { isFinalStatus } from '../../protocol/items.js';

/**
 * Checks the order of a turn's events. It shares no code with the runtime's guard, so it can catch faults there too.
 */
export class EventOrderCheck {
  readonly #items = new Map<string, AgentItem['itemKind'] | 'finished'>();
  readonly #requestIds = new Set<string>();
  #started = false;
  #completion: AgentTurnCompletion | undefined;

  constructor(
    readonly sessionId: AgentSessionId,
    readonly turnId: AgentTurnId,
  ) {}

  add(event: AgentEvent): void {
    const { type, payload, sessionId, turnId } = event;
    assert(sessionId === this.sessionId && turnId === this.turnId, `${type} names another session or turn.`);
    assert(!this.#completion, `${type} came after turn.completed.`);
    assert(this.#started !== (type === 'turn.started'), 'turn.started must come first, and once.');
    this.#started = true;

    if (type === 'turn.completed') {
      this.#completion = payload;
    } else if (type === 'item.started' || type === 'item.updated' || type === 'item.completed') {
      const before = this.#items.get(payload.itemId);
      assert(before !== 'finished', `${type} came for an item that had finished.`);
      assert(!before || type !== 'item.started', 'An item started twice.');
      assert(!before || before === payload.itemKind, 'An item changed its kind.');
      const finished = type === 'item.completed' || isFinalStatus(payload.status);
      this.#items.set(payload.itemId, finished ? 'finished' : payload.itemKind);
    } else if (type === 'request.opened') {
      const { request } = payload;
      assert(!this.#requestIds.has(request.requestId), 'A request ID was used twice.');
      this.#requestIds.add(request.requestId);
      if (request.requestKind !== 'approval') return;
      assert((this.#items.get(request.subject.itemId) ?? 'finished') !== 'finished', 'An approval names no live item.');
    }
  }

  end(): AgentTurnCompletion {
    assert(this.#completion, 'The turn ended without turn.completed.');
    return this.#completion;
  }
}

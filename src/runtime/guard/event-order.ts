import type { AgentCapabilities } from '../../protocol/capabilities.js';
import { type AgentEvent, type AgentEventOutput, safeParseAgentEvent } from '../../protocol/events.js';
import type { AgentTurnId } from '../../protocol/ids.js';
import { type AgentItem, type AgentItemStatus, isFinalStatus } from '../../protocol/items.js';
import type { AgentRequest } from '../../protocol/requests.js';
import { describeIssues } from '../../support/options.js';
import { RecentIds } from './recent-ids.js';
import { violation } from './rules.js';
import type { SessionStatus } from './session-status.js';

const REMEMBERED_ITEMS = 4096;

/** Checks that a turn's events come in an order that a host can rely on. */
export class EventOrder {
  readonly #turnId: AgentTurnId;
  readonly #status: SessionStatus;
  readonly #liveItems = new Map<string, { itemKind: AgentItem['itemKind']; status: AgentItemStatus }>();
  readonly #finishedItems = new RecentIds(REMEMBERED_ITEMS);
  readonly #approvalScopes: ReadonlyMap<string, ReadonlySet<string>>;
  #started = false;
  /** The latest request that the consumer has seen, until the provider takes it back. */
  offer: { readonly request: AgentRequest; answered: boolean } | undefined;

  constructor(turnId: AgentTurnId, status: SessionStatus) {
    this.#turnId = turnId;
    this.#status = status;
    this.#approvalScopes = approvalScopesOf(status.rules.capabilities);
  }

  accept(output: AgentEventOutput): void {
    const problem =
      (this.#status.rules.parseEvents ? findShapeProblem(output) : undefined) ?? this.#advance(output.event);
    if (problem)
      throw violation(this.#status.rules, 'invalid_output', `The provider broke the output contract: ${problem}.`);
  }

  #advance(event: AgentEvent): string | undefined {
    if (event.turnId !== this.#turnId || event.sessionId !== this.#status.sessionId)
      return 'an event names another turn';
    if (this.#started === (event.type === 'turn.started')) return 'turn.started must come first, and once';
    this.#started = true;
    switch (event.type) {
      case 'item.started':
      case 'item.updated':
      case 'item.completed':
        return this.#advanceItem(event.type, event.payload);
      case 'request.opened':
        return this.#openRequest(event.payload.request);
      case 'request.resolved':
        return 'only the host says how a request was answered';
      case 'request.unavailable':
        if (this.offer?.request.requestId === event.payload.requestId) this.offer = undefined;
        return undefined;
      case 'turn.state_changed':
        return event.payload.state === 'running' || this.#status.requestIds.has(event.payload.requestId)
          ? undefined
          : 'the turn waits for a request that was never opened';
      case 'turn.plan.updated':
        return this.#status.rules.capabilities.output.plans ? undefined : 'plans are not among its capabilities';
      case 'turn.completed':
        this.#liveItems.clear();
        this.#finishedItems.clear();
        this.offer = undefined;
        return undefined;
      default:
        return undefined;
    }
  }

  #advanceItem(type: AgentEvent['type'], { itemId, itemKind, status }: AgentItem): string | undefined {
    const before = this.#liveItems.get(itemId);
    if (before) {
      if (type === 'item.started') return 'an item started twice';
      if (before.itemKind !== itemKind) return 'an item changed its kind';
      if (status === 'pending' && before.status !== 'pending') return 'an item went back to pending';
    } else if (this.#finishedItems.has(itemId)) {
      return 'a finished item changed';
    } else if (itemKind === 'file_change' && this.#status.rules.capabilities.output.fileChanges === 'none') {
      return 'file changes are not among its capabilities';
    }
    if (type === 'item.completed' || isFinalStatus(status)) {
      this.#liveItems.delete(itemId);
      this.#finishedItems.add(itemId);
    } else {
      this.#liveItems.set(itemId, { itemKind, status });
    }
    return undefined;
  }

  #openRequest(request: AgentRequest): string | undefined {
    if (this.offer && !this.offer.answered) return 'two requests are pending at once';
    if (this.#status.requestIds.has(request.requestId)) return 'a request ID was used twice';
    if (request.requestKind === 'approval' && !this.#liveItems.has(request.subject.itemId))
      return 'an approval names no live item';
    if (!this.#isAdvertised(request)) return 'a request goes beyond its capabilities';
    this.#status.requestIds.add(request.requestId);
    this.offer = { request, answered: false };
    return undefined;
  }

  #isAdvertised(request: AgentRequest): boolean {
    if (request.requestKind === 'approval') {
      for (const { persistence, scope } of request.options) {
        if (!this.#approvalScopes.get(persistence)?.has(scope.kind)) return false;
      }
      return true;
    }
    const { elicitation } = this.#status.rules.capabilities.requests;
    return (
      elicitation.kind === 'supported' &&
      request.fields.length <= elicitation.maxFields &&
      request.fields.every(
        ({ kind, sensitivity }) =>
          elicitation.fieldKinds.includes(kind) && (elicitation.sensitiveFields || sensitivity === 'ordinary'),
      )
    );
  }
}

/** The kinds of scope for each persistence. The capabilities are frozen, and V8 searches a frozen array slowly. */
function approvalScopesOf({ requests: { approval } }: AgentCapabilities): Map<string, Set<string>> {
  const scopes = new Map<string, Set<string>>();
  for (const { persistence, scopeKinds } of approval.kind === 'supported' ? approval.modes : []) {
    scopes.set(persistence, new Set([...(scopes.get(persistence) ?? []), ...scopeKinds]));
  }
  return scopes;
}

function findShapeProblem(output: AgentEventOutput): string | undefined {
  if (output?.kind !== 'event') return 'a turn yields only outputs of kind "event"';
  const result = safeParseAgentEvent(output.event);
  return result.success ? undefined : describeIssues(result.issues);
}

import {
  type AgentEvent,
  type AgentEventPayload,
  createEventOutput,
  type EventScope,
  isAnswerText,
} from '../../protocol/events.js';
import type { AgentItem } from '../../protocol/items.js';
import type { Code } from '../../support/codes.js';

type Warning = AgentEventPayload<'runtime.warning'>;

const MAX_BATCH_BYTES = 64 * 2 ** 10;
const MAX_RUN_BYTES = 4 * 2 ** 20;
const MAX_BATCHES = 2000;

/** Gathers a run's events into batches that fit a Temporal history, and says so when it has to drop some. */
export class ProgressBatcher {
  #batch: AgentEvent[] = [];
  #batchBytes = 0;
  #runBytes = 0;
  #batches = 0;
  #gap: 'none' | 'in this batch' | 'to the end' = 'none';
  #latest: EventScope | undefined;

  add(whole: AgentEvent): void {
    this.#latest = { sessionId: whole.sessionId, turnId: whole.turnId };
    const event = outline(whole);
    if (!event) return;
    if (event.type === 'turn.completed') this.#batch.push(event);
    else if (this.#gap === 'none') this.#admit(event);
  }

  warn(code: Code<'warning'>, message: string): void {
    if (this.#latest && this.#gap === 'none') this.#admit(warning(this.#latest, code, message));
  }

  take(): AgentEvent[] {
    const batch = this.#batch;
    if (batch.length > 0) this.#batches++;
    this.#runBytes += this.#batchBytes;
    this.#batch = [];
    this.#batchBytes = 0;
    if (this.#gap === 'in this batch') this.#gap = 'none';
    return batch;
  }

  #admit(event: AgentEvent): void {
    const last = this.#batch.at(-1);
    const continues =
      event.type === 'content.delta' && last?.type === event.type && last.payload.itemId === event.payload.itemId;
    const bytes = Buffer.byteLength(JSON.stringify(continues ? event.payload.delta : event));
    if (this.#batches >= MAX_BATCHES || this.#runBytes >= MAX_RUN_BYTES) {
      this.#gap = 'to the end';
      this.#batch.push(warning(event, 'progress_dropped', 'The rest of the progress is not sent. The result will be.'));
    } else if (this.#batchBytes + bytes > MAX_BATCH_BYTES) {
      this.#gap = 'in this batch';
      this.#batch.push(warning(event, 'progress_dropped', 'Some progress came too fast to be sent.'));
    } else {
      this.#batchBytes += bytes;
      if (!continues) this.#batch.push(event);
      else
        this.#batch.splice(-1, 1, {
          ...last,
          payload: { ...last.payload, delta: last.payload.delta + event.payload.delta },
        });
    }
  }
}

function warning(scope: EventScope, code: Code<'warning'>, message: string): AgentEvent {
  return createEventOutput(scope, 'runtime.warning', { code, message }).event;
}

/** Strips an event for the history. Tools' input and output can hold secrets, so they stay on the worker. */
function outline(event: AgentEvent): AgentEvent | undefined {
  switch (event.type) {
    case 'turn.started':
    case 'turn.completed':
    case 'turn.plan.updated':
    case 'usage.observed':
      return event;
    case 'runtime.warning':
      return { ...event, payload: outlineWarning(event.payload) };
    case 'content.delta':
      return isAnswerText(event) ? event : undefined;
    case 'item.started':
    case 'item.updated':
    case 'item.completed':
      return { ...event, payload: outlineItem(event.payload) };
    default:
      return undefined;
  }
}

/** A warning may quote a line that the agent printed. */
export function outlineWarning({ code }: Warning): Warning {
  return { code, message: 'The message stays on the worker.' };
}

function outlineItem(item: AgentItem): AgentItem {
  const { itemId, status, title } = item;
  switch (item.itemKind) {
    case 'file_change':
      return item;
    case 'dynamic_tool_call':
    case 'command_execution':
    case 'mcp_tool_call': {
      const { toolKind, exitCode, locations } = item.details;
      return {
        itemId,
        itemKind: item.itemKind,
        status,
        title,
        details: { toolKind, exitCode, locations, content: [] },
      };
    }
    default:
      return { itemId, itemKind: item.itemKind, status };
  }
}

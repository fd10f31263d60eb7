import { randomUUID } from 'node:crypto';
import type { CallToolResult } from '@modelcontextprotocol/server';
import type { AgentHostBinding, AgentHostInvocation, AgentHostToolResult } from '../../runtime/host-binding.js';
import { limitCalls } from '../../runtime/host-call-limit.js';
import { ignore } from '../../support/cleanup.js';
import type { Code } from '../../support/codes.js';
import { withDeadline } from '../../support/deadline.js';

interface RunningCall {
  /** Names the call as its client does, for a cancellation. */
  readonly key: string;
  readonly controller: AbortController;
  readonly settled: Promise<void>;
}

/** The calls in progress on a binding: how long each may take, and how each is canceled. */
export class ToolCalls {
  readonly #invoke: AgentHostBinding['invoke'];
  readonly #timeoutMs: number;
  readonly #running = new Set<RunningCall>();
  #closed = false;

  constructor(binding: AgentHostBinding, timeoutMs: number) {
    this.#invoke = limitCalls(binding, 'too_many_calls');
    this.#timeoutMs = timeoutMs;
  }

  async call(key: string, request: Omit<AgentHostInvocation, 'invocationId'>): Promise<CallToolResult> {
    if (this.#closed) return failure('bridge_closed', 'The host has stopped serving its tools.');
    const controller = new AbortController();
    const timedOut = new Error(`The tool did not answer within ${this.#timeoutMs} ms. It may have had an effect.`);
    const bounds = {
      signals: [request.signal, controller.signal],
      timeout: { ms: this.#timeoutMs, error: () => timedOut },
    };
    try {
      const result = await withDeadline(bounds, (signal) => {
        const work = this.#invoke({ ...request, invocationId: randomUUID(), signal });
        this.#track({ key, controller, settled: Promise.resolve(work).then(ignore, ignore) });
        return work;
      });
      return present(result);
    } catch (error) {
      if (error === timedOut) return failure('tool_timeout', timedOut.message);
      if (controller.signal.aborted) return failure('tool_canceled', 'The call was canceled.');
      // What the host's code throws was not written for a model, and can hold secrets.
      return failure('tool_failed', 'The tool failed inside the host.');
    }
  }

  cancel(key: string): void {
    for (const call of this.#running) if (call.key === key) call.controller.abort();
  }

  /** Cancels every call and refuses new ones. Resolves when the binding has finished them all. */
  async close(): Promise<void> {
    this.#closed = true;
    for (const { controller } of this.#running) controller.abort();
    await Promise.all([...this.#running].map(({ settled }) => settled));
  }

  #track(call: RunningCall): void {
    this.#running.add(call);
    void call.settled.then(() => this.#running.delete(call));
  }
}

function present(result: AgentHostToolResult): CallToolResult {
  if (result.kind === 'error') return errorResult(result.error);
  const { value = null } = result;
  return { content: [{ type: 'text', text: typeof value === 'string' ? value : JSON.stringify(value) }] };
}

function failure(code: Code<'toolRefusal'>, message: string): CallToolResult {
  return errorResult({ code, message });
}

function errorResult({ code, message }: { code: string; message: string }): CallToolResult {
  return { isError: true, content: [{ type: 'text', text: JSON.stringify({ error: { code, message } }) }] };
}

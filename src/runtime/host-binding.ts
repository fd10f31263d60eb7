import type { AgentError } from '../protocol/agent-error.js';
import type { Code } from '../support/codes.js';

/** A function that the host offers to the agent. */
export interface AgentHostTool {
  /** Letters, digits, `_` and `-`; at most 64. */
  readonly name: string;
  readonly description: string;
  /** A JSON Schema of type `object`. The runtime checks arguments against it before `invoke`. */
  readonly inputSchema: Readonly<Record<string, unknown>>;
}

/** One call of a host tool, with arguments that fit its schema. */
export interface AgentHostInvocation {
  readonly invocationId: string;
  readonly toolName: string;
  readonly arguments: Readonly<Record<string, unknown>>;
  readonly signal?: AbortSignal;
}

/** What a host tool returns. The model sees all of it. */
export type AgentHostToolResult =
  { readonly kind: 'success'; readonly value: unknown } | { readonly kind: 'error'; readonly error: AgentError };

export type AgentInstructionPlacement = 'system' | 'developer' | 'tool_context';

/** The host's tools for one session. Each opening takes a fresh one, and the runtime releases it after close. */
export interface AgentHostBinding {
  readonly bindingId: string;
  readonly tools: readonly AgentHostTool[];
  readonly instructions?: { readonly placement: AgentInstructionPlacement; readonly text: string };
  invoke(invocation: AgentHostInvocation): Promise<AgentHostToolResult>;
  release(): void | Promise<void>;
}

/** The result of a call that was turned down. */
export function refusal(code: Code<'toolRefusal' | 'delegation'>, message: string): AgentHostToolResult {
  return { kind: 'error', error: { category: 'invalid_request', code, message, recovery: { kind: 'none' } } };
}

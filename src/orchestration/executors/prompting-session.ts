import * as z from 'zod';
import type { ResultSoFar, TurnResult } from '../../conversation/turn-result.js';
import type { AgentEvent } from '../../protocol/events.js';
import { parseOptions } from '../../support/options.js';
import type { DelegatedRun } from '../contracts.js';
import { DelegationError } from '../errors.js';
import type { SendPrompt, TurnDetails } from './run-prompt.js';

/** As much of a session from `openSession` as a task needs. */
export interface PromptingSession<Binding> {
  readonly binding: Binding;
  readonly workspace: { readonly id: string | undefined };
  prompt(
    text: string,
    options: RunPromptOptions & { readonly timeoutMs: number; readonly signal: AbortSignal },
  ): AsyncIterable<AgentEvent> & { readonly result: Promise<TurnResult>; readonly soFar: ResultSoFar };
  close(): Promise<void>;
}

/** The options of `session.prompt` that a run can have. Its deadline and its signal are the task's. */
export interface RunPromptOptions {
  readonly verify?: string | readonly string[];
  readonly verifyRetries?: number;
  readonly output?: object;
  readonly outputRetries?: number;
  readonly trackChanges?: boolean;
}

export type PromptOptionsSource =
  RunPromptOptions | ((run: DelegatedRun) => RunPromptOptions | undefined | Promise<RunPromptOptions | undefined>);

const checkedBySession = z.custom<never>().optional();

export const promptOptionsSchema = z.strictObject({
  verify: checkedBySession,
  verifyRetries: checkedBySession,
  output: checkedBySession,
  outputRetries: checkedBySession,
  trackChanges: checkedBySession,
});

export async function promptOptionsFor(run: DelegatedRun, source?: PromptOptionsSource): Promise<RunPromptOptions> {
  const options = typeof source === 'function' ? await source(run) : source;
  return parseOptions(promptOptionsSchema, options ?? {}, 'promptOptions');
}

/** The session's own `permissions` answer its requests, so the coordinator is not asked. */
export function sendThroughSession(session: PromptingSession<unknown>, options: RunPromptOptions): SendPrompt {
  return async ({ prompt, timeoutMs }, { signal }, watcher) => {
    const turn = session.prompt(prompt, { ...options, timeoutMs, signal });
    try {
      for await (const event of turn) watcher.observe(event);
      const result = await turn.result;
      watcher.report(detailsOf(result));
      return result;
    } catch (error) {
      watcher.report(detailsOf(turn.soFar));
      throw error;
    }
  };
}

/** An `open` that drops `resume` would send a follow-up to an agent that knows nothing of the task. */
export function assertResumed({ binding }: PromptingSession<unknown>, resume: unknown): void {
  if (resume === undefined || Object(resume).conversationId === Object(binding).conversationId) return;
  throw new DelegationError('conversation_lost', 'The host opened a new conversation. Its open must pass resume on.');
}

function detailsOf(result: ResultSoFar & { readonly output?: unknown }): TurnDetails {
  const { denials, warnings, changes, patch, verification, output, outputIssues } = result;
  const { cost, budgetExceeded, durationMs, model } = result;
  const figures = { cost, budgetExceeded, durationMs, model };
  return { denials, warnings, changes, patch, verification, output, outputIssues, ...figures };
}

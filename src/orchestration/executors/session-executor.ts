import * as z from 'zod';
import { Conversation } from '../../conversation/conversation.js';
import { parseAgentSessionId } from '../../protocol/ids.js';
import type { AgentHostBinding } from '../../runtime/host-binding.js';
import type { AgentProviderSession } from '../../runtime/session-contracts.js';
import { ignore, retryableCleanup, settleAll } from '../../support/cleanup.js';
import { startTimer } from '../../support/deadline.js';
import { callback, integerLimit, parseOptions } from '../../support/options.js';
import type { DelegatedRun, DelegatedRunContext, DelegatedRunEnding, DelegationExecutor } from '../contracts.js';
import { coordinatorDisposed } from '../task-table.js';
import { runDelegatedPrompt } from './run-prompt.js';

/** As much of a runtime session as a child needs. `binding` is any JSON that `open` can resume from. */
export interface DelegatedSession<Binding> extends Pick<AgentProviderSession, 'startTurn'> {
  readonly binding: Binding;
  close(): Promise<void>;
}

/** What `open` is given. */
export interface DelegatedSessionOpening<Binding> {
  readonly run: DelegatedRun;
  /** For a follow-up whose session was closed: resume this conversation, or throw. */
  readonly resume: Binding | undefined;
  /** The child's own delegation tools, if it may delegate. */
  readonly hostBinding: AgentHostBinding | undefined;
  readonly signal: AbortSignal;
}

export interface IdleSessionOptions {
  /** Sessions kept open for a follow-up. Default 4. */
  readonly maxIdleSessions?: number;
  /** How long each is kept. Default 5 minutes. */
  readonly idleTimeoutMs?: number;
}

export interface SessionExecutorOptions<Binding> extends IdleSessionOptions {
  /** Opens a child's session, with `run.target.config` applied. If it throws, it must leave nothing running. */
  open(opening: DelegatedSessionOpening<Binding>): Promise<DelegatedSession<Binding>>;
}

/** A child's open conversation. */
export interface Child<Binding> {
  readonly conversation: Conversation;
  readonly binding: Binding;
  close(): Promise<void>;
}

const optionsSchema = z.strictObject({
  maxIdleSessions: integerLimit(0, 10_000, 4),
  idleTimeoutMs: integerLimit(1, Number.MAX_SAFE_INTEGER, 300_000),
});

/** Makes an executor from a function that opens sessions. It runs the prompts, and closes each session in time. */
export function createSessionExecutor<Binding>(options: SessionExecutorOptions<Binding>): DelegationExecutor {
  parseOptions(optionsSchema.extend({ open: callback() }), options, 'executor options');
  const { maxIdleSessions, idleTimeoutMs } = options;
  return createChildExecutor<Binding>({ maxIdleSessions, idleTimeoutMs }, async (opening) => {
    const source = await options.open(opening);
    // The caller's session has an ID that we are not told. This one names only a turn that is never sent.
    const sessionId = parseAgentSessionId(crypto.randomUUID());
    return {
      conversation: new Conversation({ source, sessionId }),
      get binding() {
        return source.binding;
      },
      close: () => source.close(),
    };
  });
}

/** Like `createSessionExecutor`, for an opener that builds the conversation itself, with its check before each prompt. */
export function createChildExecutor<Binding>(
  idleOptions: IdleSessionOptions,
  openChild: (opening: DelegatedSessionOpening<Binding>) => Promise<Child<Binding>>,
): DelegationExecutor {
  const { maxIdleSessions, idleTimeoutMs } = parseOptions(optionsSchema, idleOptions, 'executor options');
  /** Every child that has not been closed with success, by task. */
  const children = new Map<string, { readonly child: Child<Binding>; close(): Promise<void> }>();
  /** The idle ones, oldest first, each with the means to stop its timer. */
  const idle = new Map<string, () => void>();
  const openings = new Set<Promise<unknown>>();
  let disposed = false;

  function wake(taskId: string): boolean {
    idle.get(taskId)?.();
    return idle.delete(taskId);
  }

  async function close(taskId: string): Promise<void> {
    wake(taskId);
    await children.get(taskId)?.close();
  }

  async function open(run: DelegatedRun, context: DelegatedRunContext): Promise<Child<Binding>> {
    // Two processes must not hold one conversation.
    await close(run.taskId);
    const resume = run.conversation === undefined ? undefined : (JSON.parse(run.conversation) as Binding);
    const child = await openChild({
      run,
      resume,
      hostBinding: context.createHostBinding(),
      signal: context.signal,
    });
    const closeOnce = retryableCleanup(async () => {
      await child.close();
      children.delete(run.taskId);
    });
    children.set(run.taskId, { child, close: closeOnce });
    return child;
  }

  async function acquire(run: DelegatedRun, context: DelegatedRunContext): Promise<Child<Binding>> {
    if (disposed) throw coordinatorDisposed();
    const kept = wake(run.taskId) && children.get(run.taskId);
    if (kept) return kept.child;
    const opening = open(run, context);
    openings.add(opening);
    return opening.finally(() => openings.delete(opening));
  }

  async function keep(taskId: string, onError: (error: unknown) => void): Promise<void> {
    idle.set(
      taskId,
      startTimer(idleTimeoutMs, () => void close(taskId).catch(onError)),
    );
    const [oldest = taskId] = idle.keys();
    if (idle.size > maxIdleSessions) await close(oldest);
  }

  return {
    async run(run, context): Promise<DelegatedRunEnding> {
      const child = await acquire(run, context);
      const result = await runDelegatedPrompt(child.conversation, run, context);
      const conversation = JSON.stringify(child.binding);
      await (result.error || disposed ? close(run.taskId) : keep(run.taskId, context.onError)).catch(context.onError);
      return { ...result, conversation };
    },
    async dispose() {
      disposed = true;
      await Promise.all([...openings].map((opening) => opening.catch(ignore)));
      await settleAll([...children.keys()].map(close));
    },
  };
}

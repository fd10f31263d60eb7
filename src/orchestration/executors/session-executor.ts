import * as z from 'zod';
import { Conversation } from '../../conversation/conversation.js';
import { parseAgentSessionId } from '../../protocol/ids.js';
import type { AgentHostBinding } from '../../runtime/host-binding.js';
import type { AgentProviderSession } from '../../runtime/session-contracts.js';
import { ignore, retryableCleanup, settleAll } from '../../support/cleanup.js';
import { startTimer, untilAborted } from '../../support/deadline.js';
import { invalidOptions } from '../../support/errors.js';
import { callback, integerLimit, parseOptions } from '../../support/options.js';
import type {
  DelegatedRun,
  DelegatedRunContext,
  DelegatedRunEnding,
  DelegatedRunPlace,
  DelegationExecutor,
} from '../contracts.js';
import { DelegationError } from '../errors.js';
import { coordinatorDisposed } from '../task-table.js';
import {
  assertResumed,
  type PromptingSession,
  type PromptOptionsSource,
  promptOptionsFor,
  promptOptionsSchema,
  sendThroughSession,
} from './prompting-session.js';
import { runDelegatedPrompt, type SendPrompt, sendThroughConversation } from './run-prompt.js';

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
  /** Sessions kept open for a follow-up. Default 4, but then none that holds a private copy. */
  readonly maxIdleSessions?: number;
  /** How long each is kept. Default 5 minutes. */
  readonly idleTimeoutMs?: number;
}

export interface SessionExecutorOptions<Binding> extends IdleSessionOptions {
  /** Opens a child's session, with `run.target.config` applied. If it throws, it must leave nothing running. */
  open(opening: DelegatedSessionOpening<Binding>): Promise<DelegatedSession<Binding> | PromptingSession<Binding>>;
  /** For sessions from `openSession`: each run's `verify` or `output`. */
  readonly promptOptions?: PromptOptionsSource;
}

/** A child's open conversation. */
export interface Child<Binding> {
  readonly conversation: Conversation;
  readonly binding: Binding;
  close(): Promise<void>;
}

/** A child that sends its prompts in its own way. */
interface PromptingChild<Binding> extends Omit<Child<Binding>, 'conversation'> {
  readonly workspaceId: string | undefined;
  prepare(run: DelegatedRun): Promise<SendPrompt>;
}

type AnyChild<Binding> = Child<Binding> | PromptingChild<Binding>;

const optionsSchema = z.strictObject({
  maxIdleSessions: integerLimit(0, 10_000, 4),
  idleTimeoutMs: integerLimit(1, Number.MAX_SAFE_INTEGER, 300_000),
});

/** Makes an executor from a function that opens sessions. It runs the prompts, and closes each session in time. */
export function createSessionExecutor<Binding>(options: SessionExecutorOptions<Binding>): DelegationExecutor {
  const schema = optionsSchema.extend({ open: callback(), promptOptions: z.unknown().optional() });
  parseOptions(schema, options, 'executor options');
  const { maxIdleSessions, idleTimeoutMs, promptOptions } = options;
  if (typeof promptOptions !== 'function') parseOptions(promptOptionsSchema.optional(), promptOptions, 'promptOptions');
  return createChildExecutor<Binding>({ maxIdleSessions, idleTimeoutMs }, async (opening) => {
    const source = await options.open(opening);
    if (!('startTurn' in source)) return childOfSession(source, opening, promptOptions);
    if (promptOptions) {
      await source.close();
      throw invalidOptions('promptOptions needs a session from openSession, and open returned one of the lower API.');
    }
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

function childOfSession<Binding>(
  session: PromptingSession<Binding>,
  { resume, hostBinding }: DelegatedSessionOpening<Binding>,
  promptOptions: PromptOptionsSource | undefined,
): PromptingChild<Binding> {
  return {
    binding: session.binding,
    workspaceId: session.workspace.id,
    async prepare(run) {
      assertResumed(session, resume);
      if (hostBinding) {
        const message = "A session from openSession cannot take a target's delegates. Use its own option delegates.";
        throw new DelegationError('configuration_rejected', message);
      }
      return sendThroughSession(session, await promptOptionsFor(run, promptOptions));
    },
    close: () => session.close(),
  };
}

/** Like `createSessionExecutor`, for an opener that builds the conversation itself, with its check before each prompt. */
export function createChildExecutor<Binding>(
  idleOptions: IdleSessionOptions,
  openChild: (opening: DelegatedSessionOpening<Binding>) => Promise<AnyChild<Binding>>,
): DelegationExecutor {
  const { maxIdleSessions, idleTimeoutMs } = parseOptions(optionsSchema, idleOptions, 'executor options');
  /** Every child that has not been closed with success, by task. */
  const children = new Map<string, { readonly child: AnyChild<Binding>; close(): Promise<void> }>();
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

  async function open(run: DelegatedRun, context: DelegatedRunContext): Promise<AnyChild<Binding>> {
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

  async function acquire(run: DelegatedRun, context: DelegatedRunContext): Promise<AnyChild<Binding>> {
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

  function mayStayOpen(child: AnyChild<Binding>, { signal }: DelegatedRunContext): boolean {
    if (disposed) return false;
    if ('conversation' in child) return true;
    // The signal that `open` was given closes such a session. And nobody can apply a copy while a session holds it.
    return !signal.aborted && (child.workspaceId === undefined || idleOptions.maxIdleSessions !== undefined);
  }

  return {
    async run(run, context): Promise<DelegatedRunEnding> {
      const child = await acquire(run, context);
      let isReusable = false;
      try {
        const send =
          'conversation' in child
            ? sendThroughConversation(child.conversation)
            : await untilAborted(child.prepare(run), context.signal);
        const result = await runDelegatedPrompt(send, placeOf(child), run, context);
        isReusable = !result.error && mayStayOpen(child, context);
        return { ...result, ...placeOf(child) };
      } finally {
        await (isReusable ? keep(run.taskId, context.onError) : close(run.taskId)).catch(context.onError);
      }
    },
    async dispose() {
      disposed = true;
      await Promise.all([...openings].map((opening) => opening.catch(ignore)));
      await settleAll([...children.keys()].map(close));
    },
  };
}

function placeOf(child: AnyChild<unknown>): DelegatedRunPlace {
  const conversation = JSON.stringify(child.binding);
  return 'conversation' in child ? { conversation } : { conversation, workspaceId: child.workspaceId };
}

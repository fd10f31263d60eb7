import type { StandardSchemaV1 } from '@standard-schema/spec';
import * as z from 'zod';
import { decide, type Policy } from '../conversation/policy/permissions.js';
import { type RequestHandler, resolutionOf } from '../conversation/request-relay.js';
import { type SessionSetting, type SettingChoices, settingChoicesShape } from '../conversation/settings.js';
import type { Budget, BudgetLimits } from '../conversation/spending/budget.js';
import type { Tracing } from '../conversation/tracing/tracing.js';
import { TurnClock } from '../conversation/turn-clock.js';
import type { Draft, TurnInput, TurnStep } from '../conversation/turn-contracts.js';
import { type CheckedResult, type ResultSoFar, type TurnResult, TurnSummary } from '../conversation/turn-result.js';
import type { AgentEvent } from '../protocol/events.js';
import { parseAgentTurnId } from '../protocol/ids.js';
import type { AgentCommand } from '../protocol/slash-commands.js';
import { assertTakesParts } from '../runtime/guard/turn-input.js';
import { ignore, retryableCleanup, settleAll } from '../support/cleanup.js';
import { onAbort } from '../support/deadline.js';
import { invalidOptions } from '../support/errors.js';
import { parseOptions } from '../support/options.js';
import type { Transcript } from '../transcript/types.js';
import type { AgentInfo } from './agent/agent-info.js';
import type { OpenConversation } from './agent/open-conversation.js';
import type { SessionBinding } from './binding.js';
import type { ChangeTracking, SessionWorkspace } from './change-tracking.js';
import type { Command, ExecOptions, ExecResult } from './commands/command-options.js';
import { Commands } from './commands/commands.js';
import { type Recipient, toAttachmentParts } from './context/attachments.js';
import { type PromptOptions, promptSchema, toParts } from './prompt.js';
import { ActivityRelay } from './watching/activity-relay.js';
import { mediaOf } from './watching/session-transcript.js';
import type { Subscribers } from './watching/subscribers.js';

/** One conversation with one agent. It runs one turn at a time. */
export interface Session extends AsyncDisposable {
  readonly binding: SessionBinding;
  readonly agent: AgentInfo;
  /** The warnings of the opening. The first turn reports them too. */
  readonly warnings: TurnResult['warnings'];
  /** The agent's name for the conversation, once it has given one. */
  readonly title: string | undefined;
  /** With the option `transcript`, the conversation so far. Each change makes a new object. */
  readonly transcript: Transcript | undefined;
  /** With the option `budget`, what has counted against it. */
  readonly spent: Required<BudgetLimits> | undefined;
  /** What the tracked turns changed on disk, with undo and redo, and the way back from a private copy. */
  readonly workspace: SessionWorkspace;
  /** Starts a turn whose answer must fit a schema. */
  prompt<Output>(
    text: string,
    options: PromptOptions & { readonly output: StandardSchemaV1<unknown, Output> },
  ): Turn<CheckedResult<Output>>;
  prompt(text: string, options: PromptOptions & Required<Pick<PromptOptions, 'output'>>): Turn<CheckedResult<unknown>>;
  /** Starts a turn, or queues one. */
  prompt(text: string, options?: PromptOptions): Turn;
  /** Runs a command of yours where the agent runs, with no more rights than its own commands have. */
  exec(command: Command, options?: ExecOptions): Promise<ExecResult>;
  /** Gives a listener every event, in turns and between them. Returns the function that stops that. */
  subscribe(listener: (event: AgentEvent) => unknown): () => void;
  listSettings(): Promise<SessionSetting[]>;
  /** Changes settings between turns, and resolves once the agent has confirmed them. */
  configure(choices: SettingChoices): Promise<void>;
  /** The slash commands that the agent has announced so far. Run one by sending `/name` as a prompt. */
  listCommands(): Promise<readonly AgentCommand[]>;
  /** What the agent says between turns, for one watcher at a time. */
  watchActivity(options?: { readonly signal?: AbortSignal }): AsyncIterable<AgentEvent>;
  /** Cancels any turn, and ends the agent and all that it started. If it fails, call it again. */
  close(): Promise<void>;
}

/** One prompt and the agent's work on it. Iterate over its events, await `result`, or do both in that order. */
export interface Turn<Result = TurnResult> extends AsyncIterable<AgentEvent> {
  /**
   * Resolves for every outcome that the agent confirmed, failures included. Rejects with `AgentOutcomeUnknownError`
   * if there was none, and with another error if the prompt was never sent. If nobody iterates, it drains the events.
   */
  readonly result: Promise<Result>;
  /** The text, denials and warnings of the events that have been read. */
  readonly soFar: ResultSoFar;
  /** Asks the agent to stop, and waits until it has. `result` tells how the turn really ended. */
  cancel(): Promise<void>;
  /**
   * Adds a message to this turn. Resolves to true if the agent took it, and to false if it certainly did not, because
   * it cannot or the turn is over. Rejects if that is unknown.
   */
  steer(text: string): Promise<boolean>;
}

export interface SessionSetup extends OpenConversation {
  readonly warnings: Session['warnings'];
  readonly policy: Policy;
  readonly recipient: Recipient;
  readonly subscribers: Subscribers;
  readonly budget: Budget | undefined;
  readonly tracing: Tracing | undefined;
  readonly tracking: ChangeTracking;
  readonly defaultTimeoutMs: number;
  readonly lifetime: AbortSignal | undefined;
}

const settingChoicesSchema = z.strictObject(settingChoicesShape);

export function createSession(setup: SessionSetup): Session {
  const { conversation, source, binding, agent, settings, policy, subscribers } = setup;
  const requestsUnder = (policy: Policy): RequestHandler => ({
    answer: async (request, wanted) =>
      resolutionOf(request, request.requestKind === 'approval' ? await decide(request, policy, wanted) : undefined),
    // An answer fails to arrive only when the turn fails, which reports it.
    onError: ignore,
  });
  const commands = new Commands(setup.recipient.found.placement, setup.defaultTimeoutMs, policy.warn);
  const activity = new ActivityRelay(setup, subscribers);
  let unsubscribe = ignore;
  activity.resume();

  const close = retryableCleanup(async () => {
    unsubscribe();
    await conversation.close(() => settleAll([commands.close(), setup.close()]).finally(() => setup.tracking.close()));
  });
  unsubscribe = onAbort(setup.lifetime, () => void close().catch(ignore));

  function prompt(text: string, given?: PromptOptions): Turn {
    const options = parseOptions(promptSchema, { ...given, text }, 'prompt');
    const summary = new TurnSummary(policy.workspace.cwd);
    const { images, attachments, output, verify, timeoutMs = setup.defaultTimeoutMs } = options;
    if (verify) commands.assertPossible('verify');
    const parts = toParts(text, images);
    // The runtime checks a prompt only when it is sent, which is too late for the turn that it interrupts.
    const checkFirst = options.ifBusy === 'interrupt';
    async function compose(): Promise<Draft> {
      parts.push(...(await toAttachmentParts(attachments, setup.recipient, images.length > 0)));
      if (checkFirst) assertTakesParts(parts, setup);
      const checked =
        output &&
        new (await import('../conversation/output/checked-output.js')).CheckedOutput(
          output,
          policy.warn,
          options.outputRetries,
        );
      const closing = checked ? [checked.request()] : [];
      const verification =
        verify &&
        new (await import('./commands/verification.js')).Verification({
          command: verify,
          retries: options.verifyRetries,
          exec: commands.exec,
          // A full disk must not change the turn's outcome.
          onChecked: (exitCode) => setup.tracking.noteCheck(exitCode).catch(ignore),
          warn: policy.warn,
          closing,
        });
      return { parts: [...parts, ...closing], steps: [checked || [], verification || []].flat() };
    }
    const turnId = parseAgentTurnId(crypto.randomUUID());
    const steps: (TurnStep | undefined)[] = [
      summary,
      new TurnClock(),
      setup.tracing?.observeTurn(setup.traced, text),
      { onDispatch: () => subscribers.transcript?.expect({ turnId, text, media: mediaOf(parts) }) },
      ...setup.tracking.stepsFor(options.trackChanges, timeoutMs),
    ];
    const turn: TurnInput = {
      turnId,
      compose: attachments.length > 0 || checkFirst || output || verify ? compose : () => ({ parts }),
      timeoutMs,
      signal: options.signal,
      requests: requestsUnder({ ...policy, onDenial: summary.noteReason }),
      steps: steps.filter((step) => step !== undefined),
    };
    return conversation.startTurn<TurnResult>(turn, options.ifBusy);
  }

  return {
    binding,
    agent,
    warnings: setup.warnings,
    workspace: setup.tracking.workspaceFor(conversation, close),
    get title() {
      return subscribers.title;
    },
    get spent() {
      return setup.budget?.spent;
    },
    get transcript() {
      return subscribers.transcript?.read();
    },
    subscribe(listener) {
      if (typeof listener !== 'function') throw invalidOptions('subscribe needs a function.');
      const stop = subscribers.add(listener);
      // Later, so that no listener is called before its caller has the function that stops it.
      queueMicrotask(() => {
        activity.resume();
        conversation.keepMoving();
      });
      return stop;
    },
    // The overloads differ only in the result's type, which the schema's check makes true.
    prompt: prompt as Session['prompt'],
    exec: commands.exec,
    listSettings: () => settings.list(),
    async configure(choices) {
      conversation.assertIdle();
      await settings.apply(parseOptions(settingChoicesSchema, choices, 'settings'));
    },
    async listCommands() {
      if (source.environment.kind === 'unsupported') return [];
      const { commands } = await source.environment.readEnvironment({ environmentId: 'session' });
      return commands.kind === 'available' ? commands.catalog.commands : [];
    },
    watchActivity: (options) => activity.watch(options),
    close,
    [Symbol.asyncDispose]: close,
  };
}

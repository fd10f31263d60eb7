import * as z from 'zod';
import { decide, type Policy } from '../conversation/policy/permissions.js';
import { type RequestHandler, resolutionOf } from '../conversation/request-relay.js';
import { type SessionSetting, type SettingChoices, settingChoicesShape } from '../conversation/settings.js';
import { type TurnResult, TurnSummary } from '../conversation/turn-result.js';
import type { AgentEvent } from '../protocol/events.js';
import { parseAgentTurnId } from '../protocol/ids.js';
import type { AgentCommand } from '../protocol/slash-commands.js';
import { ignore, retryableCleanup } from '../support/cleanup.js';
import { onAbort } from '../support/deadline.js';
import { parseOptions } from '../support/options.js';
import type { AgentInfo } from './agent/agent-info.js';
import type { OpenConversation } from './agent/open-conversation.js';
import type { SessionBinding } from './binding.js';
import { type PromptOptions, promptSchema, toParts } from './prompt.js';

/** One conversation with one agent. It runs one turn at a time. */
export interface Session extends AsyncDisposable {
  readonly binding: SessionBinding;
  readonly agent: AgentInfo;
  /** Starts a turn. */
  prompt(text: string, options?: PromptOptions): Turn;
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
export interface Turn extends AsyncIterable<AgentEvent> {
  /**
   * Resolves for every outcome that the agent confirmed, failures included. Rejects with `AgentOutcomeUnknownError`
   * if there was none, and with another error if the prompt was never sent. If nobody iterates, it drains the events.
   */
  readonly result: Promise<TurnResult>;
  /** Asks the agent to stop, and waits until it has. `result` tells how the turn really ended. */
  cancel(): Promise<void>;
}

export interface SessionParts extends OpenConversation {
  readonly policy: Policy;
  readonly defaultTimeoutMs: number;
  readonly lifetime: AbortSignal | undefined;
}

const settingChoicesSchema = z.strictObject(settingChoicesShape);

export function createSession(parts: SessionParts): Session {
  const { conversation, source, binding, agent, settings, policy } = parts;
  const requests: RequestHandler = {
    answer: async (request, wanted) =>
      resolutionOf(request, request.requestKind === 'approval' ? await decide(request, policy, wanted) : undefined),
    // An answer fails to arrive only when the turn fails, which reports it.
    onError: ignore,
  };
  let unsubscribe = ignore;

  const close = retryableCleanup(async () => {
    unsubscribe();
    await conversation.stopTurn();
    await parts.close();
  });
  unsubscribe = onAbort(parts.lifetime, () => void close().catch(ignore));

  return {
    binding,
    agent,
    prompt(text, options) {
      const {
        images,
        signal,
        timeoutMs = parts.defaultTimeoutMs,
      } = parseOptions(promptSchema, { ...options, text }, 'prompt');
      const summary = new TurnSummary(policy.workspace.cwd);
      return conversation.startTurn({
        turnId: parseAgentTurnId(crypto.randomUUID()),
        parts: toParts(text, images),
        timeoutMs,
        signal,
        requests,
        observers: [summary],
        toResult: (completion) => summary.finish(completion),
      });
    },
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
    watchActivity: (options) => source.activity.watchActivity(options),
    close,
    [Symbol.asyncDispose]: close,
  };
}

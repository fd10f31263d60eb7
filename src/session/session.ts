import * as z from 'zod';
import type { AgentCommand } from '../protocol/environment.js';
import type { AgentEvent } from '../protocol/events.js';
import { ignore, retryableCleanup } from '../support/cleanup.js';
import { onAbort } from '../support/deadline.js';
import { parseOptions } from '../support/options.js';
import type { AgentInfo } from './agent-info.js';
import type { SessionBinding } from './binding.js';
import type { Conversation } from './conversation.js';
import { AcpHostError } from './errors.js';
import type { PolicyScope } from './permissions.js';
import { type PromptOptions, promptSchema, toParts } from './prompt.js';
import { type SessionSetting, type SettingChoices, settingChoicesShape } from './settings.js';
import { RunningTurn, type Turn } from './turn.js';
import type { Warnings } from './warnings.js';

/** One conversation with one agent process. It runs one turn at a time. */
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

export interface SessionParts extends Conversation {
  readonly policy: PolicyScope;
  readonly warnings: Warnings;
  readonly defaultTimeoutMs: number;
  readonly lifetime: AbortSignal | undefined;
}

const settingChoicesSchema = z.strictObject(settingChoicesShape);

export function createSession(parts: SessionParts): Session {
  const { source, binding, agent, settings, policy, warnings } = parts;
  let current: RunningTurn | undefined;
  let unsubscribe = ignore;

  function assertIdle(): void {
    if (!current || current.isOver) return;
    throw new AcpHostError('turn_in_progress', 'A turn is still open. Await its result, or cancel it, first.');
  }

  async function prepare(): Promise<void> {
    if (!(await settings.restoreAskingMode())) return;
    warnings.add('asking_mode_restored', 'The agent had left the mode in which it asks, and was put back.');
  }

  const close = retryableCleanup(async () => {
    unsubscribe();
    await current?.interrupt();
    await parts.release();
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
      assertIdle();
      current = new RunningTurn({
        session: source,
        parts: toParts(text, images),
        timeoutMs,
        signal,
        policy,
        warnings,
        prepare,
      });
      return current;
    },
    listSettings: () => settings.list(),
    async configure(choices) {
      assertIdle();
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

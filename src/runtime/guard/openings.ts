import { resolve } from 'node:path';
import * as z from 'zod';
import { openingConfigurationSchema } from '../../protocol/configuration.js';
import {
  type AgentSessionBinding,
  parseAgentSessionBinding,
  safeParseAgentSessionBinding,
  sessionIdSchema,
} from '../../protocol/ids.js';
import { parser } from '../../protocol/parse.js';
import { settleAll } from '../../support/cleanup.js';
import { untilAborted, withSignal } from '../../support/deadline.js';
import { invalidOptions } from '../../support/errors.js';
import type {
  AgentProviderCreateSessionInput,
  AgentProviderHostBindingSupport,
  AgentProviderOpeningInput,
  AgentProviderResumeSessionInput,
} from '../contracts.js';
import { AgentProviderSessionCleanupError, cleanUpAfter } from '../errors.js';
import type { PendingCleanups } from '../pending-cleanups.js';
import type { AgentProviderSession, AgentProviderSessionSource } from '../session-contracts.js';
import { guardSession } from './guarded-session.js';
import { type Rules, violation } from './rules.js';

type Open<Input> = (input: Input) => Promise<AgentProviderSessionSource>;

const parseOpening = parser(
  'opening input',
  z.object({
    sessionId: sessionIdSchema,
    workingDirectory: z
      .string()
      .refine((path) => path === resolve(path) && !path.includes('\0'), 'Expected an absolute, normalized path'),
    configuration: openingConfigurationSchema,
    signal: z.instanceof(AbortSignal).optional(),
  }),
);

/** Owns an instance's sessions, from the start of each opening until its cleanup has succeeded. */
export class Openings {
  readonly #rules: Rules;
  readonly #hostBindingSupport: AgentProviderHostBindingSupport;
  readonly #inFlight = new Map<Promise<unknown>, AbortController>();
  readonly #sessions = new Set<AgentProviderSession>();
  readonly pendingCleanups: PendingCleanups;
  stopped = false;

  constructor(rules: Rules, hostBindingSupport: AgentProviderHostBindingSupport, pendingCleanups: PendingCleanups) {
    this.pendingCleanups = pendingCleanups;
    this.#rules = rules;
    this.#hostBindingSupport = hostBindingSupport;
  }

  async create(
    input: AgentProviderCreateSessionInput,
    open: Open<AgentProviderCreateSessionInput>,
  ): Promise<AgentProviderSession> {
    if (typeof input?.onBindingCreated !== 'function') throw invalidOptions('createSession needs onBindingCreated.');
    let announced: { binding: AgentSessionBinding; stored: Promise<unknown> } | undefined;
    const announce = (binding: AgentSessionBinding, signal: AbortSignal | undefined): Promise<unknown> => {
      if (announced) throw violation(this.#rules, 'invalid_session', 'The provider called onBindingCreated twice.');
      const parsed = Object.freeze(parseAgentSessionBinding(binding));
      announced = { binding: parsed, stored: untilAborted(input.onBindingCreated(parsed), signal) };
      // A provider need not await it: the failure is raised below.
      announced.stored.catch(() => {});
      return announced.stored;
    };
    return this.#track(
      input,
      (checked) => open({ ...checked, onBindingCreated: (binding) => announce(binding, checked.signal) }),
      async () => {
        await announced?.stored;
        return announced?.binding;
      },
    );
  }

  async resume(
    input: AgentProviderResumeSessionInput,
    open: Open<AgentProviderResumeSessionInput>,
  ): Promise<AgentProviderSession> {
    const binding = Object.freeze(parseAgentSessionBinding(input?.binding));
    return this.#track(
      input,
      (checked) => open({ ...checked, binding }),
      async () => binding,
    );
  }

  assertRunning(): void {
    if (this.stopped) throw this.#disposedError();
  }

  stop(): void {
    this.stopped = true;
    for (const controller of this.#inFlight.values()) controller.abort(this.#disposedError());
  }

  async closeAll(): Promise<void> {
    await Promise.allSettled(this.#inFlight.keys());
    await settleAll([
      ...[...this.#sessions].map((session) => session.close({ reason: 'shutdown' })),
      this.pendingCleanups.retryAll(),
    ]);
  }

  #disposedError(): Error {
    return violation(this.#rules, 'instance_disposed', 'The instance has been disposed of.');
  }

  async #track(
    input: AgentProviderOpeningInput,
    open: Open<AgentProviderOpeningInput>,
    expectedBinding: () => Promise<AgentSessionBinding | undefined>,
  ): Promise<AgentProviderSession> {
    const checked = parseOpening(input);
    this.assertRunning();
    const wanted = this.#rules.capabilities.configuration.kind === 'managed' ? 'managed' : 'selected';
    if (checked.configuration.kind !== wanted) {
      throw violation(
        this.#rules,
        'configuration_mismatch',
        `This instance opens with a configuration of kind "${wanted}".`,
      );
    }
    const controller = new AbortController();
    const opening = withSignal({ signals: [checked.signal, controller.signal] }, (signal) =>
      this.#open(input, { ...checked, signal }, open, expectedBinding),
    );
    this.#inFlight.set(opening, controller);
    return opening.finally(() => this.#inFlight.delete(opening));
  }

  async #open(
    input: AgentProviderOpeningInput,
    checked: AgentProviderOpeningInput,
    open: Open<AgentProviderOpeningInput>,
    expectedBinding: () => Promise<AgentSessionBinding | undefined>,
  ): Promise<AgentProviderSession> {
    if (!this.pendingCleanups.isEmpty) await this.pendingCleanups.awaitAll(checked.signal);
    // Most sessions have no host binding, and need not load a validator of JSON Schemas.
    const adopted =
      input.hostBinding &&
      (await import('./host-binding.js')).adoptHostBinding(input.hostBinding, this.#hostBindingSupport, this.#rules);
    let source: AgentProviderSessionSource | undefined;
    try {
      source = await open({ ...checked, hostBinding: adopted?.facade });
      const binding = this.#matchBinding(source, await expectedBinding());
      checked.signal?.throwIfAborted();
      const session = guardSession(source, this.#rules, {
        sessionId: checked.sessionId,
        binding,
        afterClose: async () => {
          await adopted?.release();
          this.#sessions.delete(session);
        },
      });
      this.#sessions.add(session);
      return session;
    } catch (error) {
      throw await this.#abandon(input, error, async () => {
        if (error instanceof AgentProviderSessionCleanupError) await error.retryCleanup();
        await source?.close?.({ reason: 'contract_rejected' });
        await adopted?.release();
      });
    }
  }

  #matchBinding(source: AgentProviderSessionSource, expected: AgentSessionBinding | undefined): AgentSessionBinding {
    const actual = safeParseAgentSessionBinding(source?.binding);
    if (expected && actual.success && actual.data.conversationId === expected.conversationId) return expected;
    throw violation(
      this.#rules,
      'invalid_session',
      "The session's binding is not the one that was announced or resumed.",
    );
  }

  async #abandon(input: AgentProviderOpeningInput, error: unknown, release: () => Promise<void>): Promise<unknown> {
    const { providerKey } = this.#rules.capabilities;
    // The provider's own attempt has just failed, so the next one is the host's to make.
    return error instanceof AgentProviderSessionCleanupError
      ? new AgentProviderSessionCleanupError(
          providerKey,
          error.errors,
          this.pendingCleanups.trackFailed(release),
          input,
        )
      : cleanUpAfter(providerKey, error, this.pendingCleanups.track(release), input);
  }
}

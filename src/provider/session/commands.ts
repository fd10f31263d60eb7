import type { AvailableCommand } from '@agentclientprotocol/sdk';
import { timestamp } from '../../protocol/events.js';
import type {
  AgentCommand,
  AgentCommandCatalog,
  AgentEnvironmentInvalidation,
  AgentEnvironmentSnapshot,
} from '../../protocol/slash-commands.js';
import type { AgentProviderEnvironmentInput } from '../../runtime/session-contracts.js';
import { onAbort } from '../../support/deadline.js';
import { deferred } from '../../support/deferred.js';
import { deepFreeze } from '../../support/freeze.js';
import { opaqueId } from './opaque-id.js';
import { revise } from './revisions.js';

const MAX_COMMANDS = 4096;
const UNSUPPORTED_DOMAIN = deepFreeze({ kind: 'unsupported' as const, reasons: [] });

/** The agent's slash commands, as it last listed them. */
export class Commands {
  readonly #lifetime: AbortSignal;
  readonly #watchers = new Set<() => void>();
  #catalog: AgentCommandCatalog | undefined;
  #partial = false;

  constructor(lifetime: AbortSignal) {
    this.#lifetime = lifetime;
  }

  observe(listed: readonly AvailableCommand[]): void {
    const distinct = new Map(listed.slice(0, MAX_COMMANDS).map((command) => [command.name, command]));
    const partial = listed.length > MAX_COMMANDS;
    const commands = revise(
      this.#catalog?.commands,
      [...distinct.values()].map(toCommand),
      ({ commandId }) => commandId,
    );
    if (commands === this.#catalog?.commands && partial === this.#partial) return;
    this.#partial = partial;
    this.#catalog = Object.freeze({ revision: (this.#catalog?.revision ?? 0) + 1, observedAt: timestamp(), commands });
    for (const wake of this.#watchers) wake();
  }

  read(environmentId: string): AgentEnvironmentSnapshot {
    const catalog = this.#catalog;
    const completeness = this.#partial ? 'partial' : 'complete';
    return {
      schemaVersion: 1,
      environmentId,
      revision: (catalog?.revision ?? 0) + 1,
      commands: catalog
        ? {
            kind: 'available',
            catalog,
            extent: 'session',
            completeness,
            reasons: this.#partial ? ['limit_exceeded'] : [],
          }
        : { kind: 'not_initialized', reasons: ['missing_metadata'] },
      content: UNSUPPORTED_DOMAIN,
      extensions: UNSUPPORTED_DOMAIN,
      integrations: UNSUPPORTED_DOMAIN,
    };
  }

  /** Covers every change since this call, not since the first pull. Changes that pile up become one. */
  watch(input: AgentProviderEnvironmentInput): AsyncIterable<AgentEnvironmentInvalidation> {
    return this.#changesSince(this.#catalog, input);
  }

  async *#changesSince(
    start: AgentCommandCatalog | undefined,
    { environmentId, signal }: AgentProviderEnvironmentInput,
  ): AsyncGenerator<AgentEnvironmentInvalidation> {
    let seen = start;
    let woken = deferred();
    const wake = (): void => woken.resolve();
    const stops = [onAbort(signal, wake), onAbort(this.#lifetime, wake)];
    this.#watchers.add(wake);
    try {
      while (!signal?.aborted && !this.#lifetime.aborted) {
        woken = deferred();
        if (seen === this.#catalog) await woken.promise;
        else {
          seen = this.#catalog;
          yield { environmentId, domains: ['commands'] };
        }
      }
    } finally {
      this.#watchers.delete(wake);
      for (const stop of stops) stop();
    }
  }
}

function toCommand({ name, description, input }: AvailableCommand): AgentCommand {
  return {
    commandId: opaqueId('command', name),
    revision: 1,
    name,
    ...(description && { summary: description }),
    ...(input?.hint && { inputHint: input.hint }),
    source: { scope: 'unknown', origin: 'unknown' },
    availability: { kind: 'known', value: true },
  };
}

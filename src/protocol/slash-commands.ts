/** A slash command. Run it by sending `/name arguments` as a prompt. */
export interface AgentCommand {
  readonly commandId: string;
  readonly revision: number;
  readonly name: string;
  readonly summary?: string;
  /** What to type after the name. */
  readonly inputHint?: string;
  readonly source: { readonly scope: 'unknown'; readonly origin: 'unknown' };
  readonly availability: { readonly kind: 'known'; readonly value: boolean };
}

export interface AgentCommandCatalog {
  readonly revision: number;
  readonly observedAt: string;
  readonly commands: readonly AgentCommand[];
}

export interface AgentAbsentDomain {
  readonly kind: 'unsupported' | 'not_initialized' | 'unavailable';
  readonly reasons: readonly string[];
}

/** What a session offers besides prompts. Commands that the agent never listed are `not_initialized`, not empty. */
export interface AgentEnvironmentSnapshot {
  readonly schemaVersion: 1;
  readonly environmentId: string;
  readonly revision: number;
  readonly commands:
    | AgentAbsentDomain
    | {
        readonly kind: 'available';
        readonly catalog: AgentCommandCatalog;
        readonly extent: 'session';
        readonly completeness: 'complete' | 'partial';
        readonly reasons: readonly string[];
      };
  readonly content: AgentAbsentDomain;
  readonly extensions: AgentAbsentDomain;
  readonly integrations: AgentAbsentDomain;
}

/** Says that a snapshot is out of date: read it again. */
export interface AgentEnvironmentInvalidation {
  readonly environmentId: string;
  readonly domains: readonly 'commands'[];
}

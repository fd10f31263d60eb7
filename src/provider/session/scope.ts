import type { Connection } from '../connection/connection.js';
import type { AcpInteractionScope, AcpSessionContext } from '../facilities/contracts.js';
import type { ProviderSettings } from '../options.js';

/** What every part of one session shares. */
export interface SessionScope {
  readonly settings: ProviderSettings;
  readonly connection: Connection;
  /** The agent's own ID for the session. */
  readonly nativeId: string;
  readonly identity: Omit<AcpSessionContext, 'signal'>;
  readonly interactionScope: AcpInteractionScope;
  /** Aborts when the session closes or its connection is lost. */
  readonly lifetime: AbortSignal;
}

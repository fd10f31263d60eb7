import type { AuthMethod, InitializeResponse } from '@agentclientprotocol/sdk';
import { deepFreeze } from '../../support/freeze.js';
import { isRecord } from '../../support/options.js';
import type { AcpDialect } from '../dialect.js';
import { AcpProviderConnectionError } from '../errors.js';

export const WIRE_VERSION = 1;

/** One way to sign in that the agent offers. */
export type AcpAuthenticationMethod = { readonly id: string; readonly name: string; readonly description?: string } & (
  | { readonly type: 'agent' }
  | { readonly type: 'terminal'; readonly args: readonly string[]; readonly env: Readonly<Record<string, string>> }
);

/** What the agent's answer to `initialize` promised. Every connection of an instance must promise the same. */
export interface Negotiated {
  readonly agent: { readonly name?: string; readonly version: string } | undefined;
  readonly loadSession: boolean;
  readonly resumeSession: boolean;
  readonly closeSession: boolean;
  readonly listSessions: boolean;
  readonly deleteSession: boolean;
  readonly forkSession: boolean;
  readonly logout: boolean;
  readonly steering: boolean;
  readonly images: boolean;
  readonly embeddedContext: boolean;
  /** The optional fields of an opening that it reads. */
  readonly takes: { readonly instructions: boolean; readonly additionalDirectories: boolean };
  readonly mcp: { readonly http: boolean; readonly sse: boolean };
  readonly authenticationMethods: readonly AcpAuthenticationMethod[];
}

export function readNegotiated(
  { protocolVersion, agentCapabilities = {}, agentInfo, authMethods = [], _meta }: InitializeResponse,
  dialect: AcpDialect,
): Negotiated {
  if (protocolVersion !== WIRE_VERSION) {
    const message = `The agent speaks ACP version ${protocolVersion}, and this host speaks version ${WIRE_VERSION}.`;
    throw new AcpProviderConnectionError('acp_provider_version_unsupported', message);
  }
  const { loadSession, sessionCapabilities, promptCapabilities, mcpCapabilities, auth } = agentCapabilities;
  const version = agentInfo ? agentInfo.version : dialect.versionInMeta?.(_meta ?? {});
  return deepFreeze({
    agent: version === undefined ? undefined : { name: agentInfo?.name, version },
    loadSession: Boolean(loadSession),
    resumeSession: Boolean(sessionCapabilities?.resume),
    closeSession: Boolean(sessionCapabilities?.close),
    listSessions: Boolean(sessionCapabilities?.list),
    deleteSession: Boolean(sessionCapabilities?.delete),
    // Neither forking nor steering is in the stable schema.
    forkSession: Boolean(Reflect.get(sessionCapabilities ?? {}, 'fork')),
    logout: Boolean(auth?.logout),
    steering: isRecord(_meta?.steering) && _meta.steering.supported === true,
    images: Boolean(promptCapabilities?.image) && !dialect.readsOnlyText,
    embeddedContext: Boolean(promptCapabilities?.embeddedContext) && !dialect.readsOnlyText,
    takes: {
      instructions: Boolean(sessionCapabilities?.systemPrompt),
      additionalDirectories: Boolean(sessionCapabilities?.additionalDirectories),
    },
    mcp: { http: Boolean(mcpCapabilities?.http), sse: Boolean(mcpCapabilities?.sse) },
    authenticationMethods: authMethods.flatMap(readMethod),
  });
}

/** The schema lets any method pass as agent-managed, so one of another type, or a broken terminal one, is left out here. */
function readMethod(method: AuthMethod): AcpAuthenticationMethod[] {
  const { type = 'agent', args, env } = method as { type?: unknown; args?: unknown; env?: unknown };
  const named = { id: method.id, name: method.name, ...(method.description && { description: method.description }) };
  if (type === 'agent') return [{ ...named, type }];
  const launch = { args: (args ?? []) as string[], env: (env ?? {}) as Record<string, string> };
  const isText = (value: unknown): boolean => typeof value === 'string';
  const wellFormed =
    Array.isArray(launch.args) &&
    typeof launch.env === 'object' &&
    [...launch.args, ...Object.values(launch.env)].every(isText);
  return type === 'terminal' && wellFormed ? [{ ...named, type, ...launch }] : [];
}

import type { AuthMethod, InitializeRequest, InitializeResponse } from '@agentclientprotocol/sdk';
import { deepFreeze } from '../../support/freeze.js';
import { VERSION } from '../../support/version.js';
import { AcpProviderConnectionError } from '../errors.js';
import type { ProviderSettings } from '../options.js';

const WIRE_VERSION = 1;

/** One way to sign in that the agent offers. */
export type AcpAuthenticationMethod = { readonly id: string; readonly name: string; readonly description?: string } & (
  | { readonly type: 'agent' }
  | { readonly type: 'terminal'; readonly args: readonly string[]; readonly env: Readonly<Record<string, string>> }
);

/** What the agent's answer to `initialize` promised. Every connection of an instance must promise the same. */
export interface Envelope {
  readonly agent: { readonly name: string; readonly version: string } | undefined;
  readonly loadSession: boolean;
  readonly resumeSession: boolean;
  readonly closeSession: boolean;
  readonly images: boolean;
  readonly mcp: { readonly http: boolean; readonly sse: boolean };
  readonly authenticationMethods: readonly AcpAuthenticationMethod[];
}

/** Advertises only what is mapped, and only the facilities that the host gave. */
export function initializeRequest({ host, configuration, dialect }: ProviderSettings): InitializeRequest {
  return {
    protocolVersion: WIRE_VERSION,
    clientInfo: { name: 'acp-host', version: VERSION },
    clientCapabilities: {
      fs: { readTextFile: Boolean(host.readTextFile), writeTextFile: Boolean(host.writeTextFile) },
      terminal: Boolean(host.createTerminal),
      auth: { terminal: Boolean(host.authenticateInTerminal) },
      elicitation: { form: {}, ...(host.url && { url: {} }) },
      ...(configuration === 'selectable' && { session: { configOptions: { boolean: {} } } }),
      _meta: dialect.clientMeta,
    },
  };
}

export function readEnvelope({
  protocolVersion,
  agentCapabilities = {},
  agentInfo,
  authMethods = [],
}: InitializeResponse): Envelope {
  if (protocolVersion !== WIRE_VERSION) {
    const message = `The agent speaks ACP version ${protocolVersion}, and this host speaks version ${WIRE_VERSION}.`;
    throw new AcpProviderConnectionError('acp_provider_version_unsupported', message);
  }
  const { loadSession, sessionCapabilities, promptCapabilities, mcpCapabilities } = agentCapabilities;
  return deepFreeze({
    agent: agentInfo ? { name: agentInfo.name, version: agentInfo.version } : undefined,
    loadSession: Boolean(loadSession),
    resumeSession: Boolean(sessionCapabilities?.resume),
    closeSession: Boolean(sessionCapabilities?.close),
    images: Boolean(promptCapabilities?.image),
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

import { isAbsolute } from 'node:path';
import * as z from 'zod';
import type { AgentAuthenticationFlow } from '../protocol/capabilities.js';
import type { AgentEvent } from '../protocol/events.js';
import { type AgentProviderKey, providerKeySchema } from '../protocol/ids.js';
import type { Bounds } from '../support/deadline.js';
import { callback, optionalCallbacks, parseOptions } from '../support/options.js';
import { SPECIFIED_DEFAULTS } from '../support/specified-defaults.js';
import { type AcpWireOptions, wireOptionsShape } from '../transport/options.js';
import type { AcpConnectionFactory } from './connection/lease.js';
import { type AcpDialect, dialectSchema } from './dialect.js';
import { hostTimeout } from './errors.js';
import type { AcpHostFacilities } from './facilities/contracts.js';
import { type AcpProviderLimits, limitsSchema } from './limits.js';
import {
  type AcpMcpServer,
  type AcpSessionMcpBinding,
  type McpServers,
  mcpServersSchema,
} from './session/mcp-servers.js';

type MethodChoices = { readonly [Flow in AgentAuthenticationFlow]?: { readonly methodId: string } };

/** `unknownExtensionPolicy` defaults to `'standard'`. The driver copies its options, so later changes do nothing. */
export interface AcpProviderDriverOptions extends AcpWireOptions {
  readonly providerKey: AgentProviderKey;
  readonly createConnection: AcpConnectionFactory;
  readonly limits?: Partial<AcpProviderLimits>;
  /** `'selectable'` lets the host list and change the agent's settings. Default `'managed'`. */
  readonly configuration?: 'managed' | 'selectable';
  /** Which of the agent's sign-in methods serves each flow. Without it, there is no sign-in. */
  readonly authentication?: MethodChoices;
  /**
   * The ID of a sign-in method of type `agent`. If the agent refuses an opening for want of a sign-in, it gets
   * `authenticate` with this method, once and on the same connection, and the opening is tried again.
   */
  readonly signInMethod?: string;
  /** True asks the agent to send its own warnings apart from its answer. They become `agent_notice` warnings. */
  readonly notices?: boolean;
  /** Gets a resumed or forked conversation as events, while it opens. With it, `session/load` is preferred. */
  readonly onReplay?: (event: AgentEvent) => void;
  /** Gets each new title that the agent gives a session. */
  readonly onTitleChange?: (event: AgentEvent<'session.title_changed'>) => void;
  /** Called when the agent has sent news of its settings or its slash commands. */
  readonly onSettingsChange?: () => void;
  /** Gets each running total of the cost as it arrives: in a turn, between turns, or while a session opens. */
  readonly onCost?: (total: { readonly amount: number; readonly currency: string }) => void;
  /** True reports an `end_turn` after a stop as that stop, and an answer that only repeats the prompt as empty. */
  readonly strictEndings?: boolean;
  /** With it, failures and refusals have the agent's own reason as `detail`, as this function returns it. */
  readonly maskDetail?: (text: string) => string;
  readonly host?: AcpHostFacilities;
  /** `'host'` sends every form to `host.form`, and declines it if there is none. Default `'canonical'`. */
  readonly forms?: 'canonical' | 'host';
  /** True lets a prompt have files. */
  readonly attachments?: boolean;
  /** Added to the system prompt of an agent that advertises that. The readiness data's `takes` says whether it does. */
  readonly instructions?: string;
  /** Absolute paths. They are sent on the same condition, and named in each request for a file. */
  readonly additionalDirectories?: readonly string[];
  readonly mcpServers?: readonly AcpMcpServer[];
  readonly sessionMcpBinding?: AcpSessionMcpBinding;
  readonly dialect?: AcpDialect;
}

type WithoutDefault = 'signInMethod' | 'onReplay' | 'onTitleChange' | 'onSettingsChange' | 'onCost' | 'maskDetail';

export interface ProviderSettings
  extends Required<Omit<AcpProviderDriverOptions, keyof AcpWireOptions | 'sessionMcpBinding' | WithoutDefault>>,
    Pick<AcpProviderDriverOptions, WithoutDefault> {
  readonly limits: AcpProviderLimits;
  readonly mcpServers: McpServers;
  readonly sessionMcpBinding: AcpSessionMcpBinding | undefined;
  readonly wire: AcpWireOptions;
  /** With `parsing: 'tolerant'`, a session too carries on past an oddity whose meaning is clear. */
  readonly tolerant: boolean;
  /** How error messages name the agent. */
  readonly agentName: string;
  /** How long to wait for a connection's release. The launcher has deadlines of its own. */
  readonly releaseTimeout: Bounds['timeout'];
}

const method = z.strictObject({ methodId: z.string().min(1) }).optional();

const optionsSchema = z.lazy(() =>
  z
    .strictObject({
      ...wireOptionsShape,
      providerKey: providerKeySchema,
      createConnection: callback<AcpConnectionFactory>(),
      limits: limitsSchema.prefault({}),
      configuration: z.enum(['managed', 'selectable']).default(SPECIFIED_DEFAULTS.configuration),
      authentication: z.strictObject({ browser: method, device_code: method, terminal: method }).default({}),
      signInMethod: z.string().min(1).optional(),
      strictEndings: z.boolean().default(SPECIFIED_DEFAULTS.strictEndings),
      maskDetail: callback<(text: string) => string>().optional(),
      notices: z.boolean().default(SPECIFIED_DEFAULTS.notices),
      onReplay: callback<(event: AgentEvent) => void>().optional(),
      onCost: callback<NonNullable<AcpProviderDriverOptions['onCost']>>().optional(),
      onSettingsChange: callback<() => void>().optional(),
      onTitleChange: callback<(event: AgentEvent) => void>().optional(),
      host: z
        .object(
          optionalCallbacks('form', 'url', 'readTextFile', 'writeTextFile', 'createTerminal', 'authenticateInTerminal'),
        )
        // An instance of a class has fields of its own, but another function is a misspelled callback.
        .catchall(z.custom((value) => typeof value !== 'function', 'No facility has this name'))
        .default({}),
      forms: z.enum(['canonical', 'host']).default(SPECIFIED_DEFAULTS.forms),
      attachments: z.boolean().default(SPECIFIED_DEFAULTS.attachments),
      instructions: z.string().default(''),
      additionalDirectories: z.array(z.string().refine(isAbsolute, 'Expected an absolute path')).default([]),
      mcpServers: mcpServersSchema.default([]),
      sessionMcpBinding: z.object({ transport: z.enum(['http', 'sse']), create: callback() }).optional(),
      dialect: dialectSchema.default({}),
    })
    .refine(({ authentication, host }) => !authentication.terminal || host.authenticateInTerminal, {
      path: ['authentication', 'terminal'],
      message: 'This flow needs host.authenticateInTerminal',
    }),
);

export function resolveSettings(options: AcpProviderDriverOptions): ProviderSettings {
  const {
    unknownExtensionPolicy = 'standard',
    parsing,
    extensions,
    onDiagnostic,
    ...parsed
  } = parseOptions(optionsSchema, options, 'ACP driver options');
  return {
    ...parsed,
    authentication: Object.fromEntries(Object.entries(parsed.authentication).filter(([, choice]) => choice)),
    host: bindTo(options.host, parsed.host) as AcpHostFacilities,
    sessionMcpBinding:
      parsed.sessionMcpBinding && (bindTo(options.sessionMcpBinding, parsed.sessionMcpBinding) as AcpSessionMcpBinding),
    wire: { unknownExtensionPolicy, parsing, extensions, onDiagnostic },
    tolerant: parsing === 'tolerant',
    agentName: 'The agent',
    releaseTimeout: hostTimeout(parsed.limits.hostOperationTimeoutMs, 'Releasing the connection'),
  };
}

/** The callbacks may be methods of a class. */
function bindTo(owner: object | undefined, members: object): object {
  return Object.fromEntries(
    Object.entries(members).map(([name, member]) => [name, typeof member === 'function' ? member.bind(owner) : member]),
  );
}

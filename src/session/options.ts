import * as z from 'zod';
import type { DelegationTask } from '../orchestration/contracts.js';
import type { DelegatedEvent } from '../orchestration/options.js';
import type { AcpHostFacilities } from '../provider/facilities/contracts.js';
import type { AcpProviderLimits } from '../provider/limits.js';
import type { AcpMcpServer } from '../provider/session/mcp-servers.js';
import { callback } from '../support/options.js';
import type { AcpDiagnostic } from '../transport/diagnostics.js';
import { bindingSchema, type SessionBinding } from './binding.js';
import { type Permissions, PRESETS } from './permissions.js';
import { timeoutSchema } from './prompt.js';
import { type SettingChoices, settingChoicesShape } from './settings.js';
import { type HostTool, toolsSchema } from './tools.js';

/** A known agent's name, or any program that speaks ACP on its standard streams. */
export type AgentChoice =
  | string
  | {
      /** A name to look up on PATH, or a path. No shell is involved. */
      readonly command: string;
      readonly args?: readonly string[];
      /** The known agent that this command starts. It then gets that agent's asking mode, dialect and variables. */
      readonly like?: string;
      /** What bindings and messages call it. Default: `like`, or else the name of the program. */
      readonly name?: string;
    };

/** What it takes to start an agent. */
export interface AgentOptions {
  readonly agent: AgentChoice;
  /** The folder to work in. Default: the current one. */
  readonly cwd?: string;
  /** Set over the short list that the agent inherits; `undefined` removes one. `process.env` passes everything. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  readonly limits?: Partial<AcpProviderLimits>;
  /** Aborting it stops the opening, or later cancels the turn and closes the session. */
  readonly signal?: AbortSignal;
  /** Gets stderr, remote error text and wire frames. All of it is untrusted, and may hold secrets. */
  readonly onDiagnostic?: (diagnostic: AcpDiagnostic) => void;
}

/** Everything that `openSession` takes. Only `agent` is required. */
export interface OpenSessionOptions extends AgentOptions, SettingChoices {
  /** Decides what the agent asks about. Default `'deny'`. */
  readonly permissions?: Permissions;
  /** An earlier `session.binding`, to go on with that conversation. Its folder is then the default `cwd`. */
  readonly resume?: SessionBinding;
  readonly mcpServers?: readonly AcpMcpServer[];
  /** Functions of yours for the agent to call, by name. */
  readonly tools?: Readonly<Record<string, HostTool>>;
  /** Agents that this one may hand tasks to. They work in the same folder, under the same `permissions` and `host`. */
  readonly delegates?: readonly (string | DelegateOptions)[];
  /** Gets each event of each delegate, in a turn or between turns. */
  readonly onDelegateEvent?: (progress: DelegatedEvent) => void;
  /** Gets a delegated task when it is accepted, and whenever its status changes. */
  readonly onDelegateStatus?: (task: DelegationTask) => void;
  /** Forms, URLs, files and terminals that the agent may ask the host for. None by default. */
  readonly host?: AcpHostFacilities;
}

/** A delegate in full. Without an `env` of its own, it gets its parent's. */
export interface DelegateOptions extends Pick<AgentOptions, 'agent' | 'env'>, SettingChoices {
  /** What the parent calls it. Default: the agent's name. */
  readonly name?: string;
  /** Tells the parent when to choose it. */
  readonly description?: string;
}

const checkedByProvider = z.unknown().optional();

export const agentOptionsSchema = z.strictObject({
  agent: z.union(
    [
      z.string(),
      z.strictObject({
        command: z.string().min(1),
        args: z.array(z.string()).optional(),
        like: z.string().optional(),
        name: z.string().min(1).optional(),
      }),
    ],
    'Expected the name of a known agent, or { command, args }',
  ),
  cwd: z.string().min(1).optional(),
  // `process.env` is no plain object.
  env: z.looseObject({}).catchall(z.string().optional()).optional(),
  // The provider checks the others, but this layer keeps the time of a turn itself.
  limits: z.looseObject({ promptTimeoutMs: timeoutSchema }).optional(),
  signal: z.instanceof(AbortSignal).optional(),
  onDiagnostic: checkedByProvider,
});

const delegateSchema = agentOptionsSchema
  .pick({ agent: true, env: true })
  .extend({ ...settingChoicesShape, name: z.string().optional(), description: z.string().optional() });

export const openSessionOptionsSchema = agentOptionsSchema.extend({
  ...settingChoicesShape,
  permissions: z
    .union([z.enum(PRESETS), callback()], `Expected a function or one of: ${PRESETS.join(', ')}`)
    .optional(),
  resume: bindingSchema.optional(),
  mcpServers: checkedByProvider,
  tools: toolsSchema.optional(),
  delegates: z
    .array(z.preprocess((choice) => (typeof choice === 'string' ? { agent: choice } : choice), delegateSchema))
    .optional(),
  onDelegateEvent: callback().optional(),
  onDelegateStatus: callback().optional(),
  host: checkedByProvider,
});

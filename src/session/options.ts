import type { Tracer } from '@opentelemetry/api';
import * as z from 'zod';
import type { AgentDefinition } from '../agents/known-agent.js';
import type { Permissions } from '../conversation/policy/permissions.js';
import { PRESETS } from '../conversation/policy/presets.js';
import { type SettingChoices, settingChoicesShape } from '../conversation/settings.js';
import { type BudgetLimits, budgetSchema } from '../conversation/spending/budget.js';
import type { DelegationTask } from '../orchestration/contracts.js';
import type { DelegatedEvent } from '../orchestration/options.js';
import type { AcpConnectionFactory } from '../provider/connection/lease.js';
import type { AcpHostFacilities } from '../provider/facilities/contracts.js';
import type { AcpProviderLimits } from '../provider/limits.js';
import type { AcpMcpServer } from '../provider/session/mcp-servers.js';
import { fromSwitch, type SandboxOptions, sandboxOptionsSchema } from '../sandbox/options.js';
import { callback } from '../support/options.js';
import type { Transcript } from '../transcript/types.js';
import type { AcpDiagnostic } from '../transport/diagnostics.js';
import type { IsolateOptions } from '../workspace/copy/options.js';
import { bindingSchema, type SessionBinding } from './binding.js';
import { type ContextOptions, contextOptionsShape } from './context/options.js';
import { timeoutSchema } from './prompt.js';
import type { Via } from './remote/via.js';
import { type HostTool, toolsSchema } from './tools/host-tools.js';

/** The name of a known, unverified or installed agent, or any program that speaks ACP on its standard streams. */
export type AgentChoice = string | AgentProgram<string>;

interface AgentProgram<Like> extends AgentIdentity<Like> {
  /** A name to look up on PATH, or a path. No shell is involved. */
  readonly command: string;
  readonly args?: readonly string[];
}

/** An agent that is found by its name, and gets the asking mode, dialect and variables of another. */
export interface AgentLike {
  readonly name: string;
  readonly like: string | AgentDefinition;
}

interface AgentConnection extends AgentIdentity<string | AgentDefinition> {
  /** Opens a connection to the agent. It is the provider's `createConnection`. */
  readonly connect: AcpConnectionFactory;
}

/** An agent that is already running behind a WebSocket. */
export interface AgentAddress extends AgentIdentity<string | AgentDefinition> {
  /** Such as `wss://box.example/acp`. */
  readonly url: string;
  /** Sent once, with the request that opens the connection. */
  readonly headers?: Readonly<Record<string, string>>;
  /** True sends them over `ws://` to another machine, where the network can read them. */
  readonly allowInsecureHeaders?: boolean;
}

interface AgentIdentity<Like> {
  /** The known or defined agent that this is. It then gets that agent's asking mode, dialect and variables. */
  readonly like?: Like;
  /** What bindings and messages call it. Default: the name of `like`, or else that of the program, or else `agent`. */
  readonly name?: string;
}

/** What it takes to start an agent. */
export interface AgentOptions {
  /** An agent's name, a definition from `defineAgent`, a program, a URL, or a connection of your own. */
  readonly agent:
    | string
    | AgentDefinition
    | AgentProgram<string | AgentDefinition>
    | AgentLike
    | AgentAddress
    | AgentConnection;
  /** Starts the agent on another machine: `overSsh(destination)`, or a wrapper of your own. */
  readonly via?: Via;
  /** The folder to work in. Default: the current one. On another machine it is required, and absolute. */
  readonly cwd?: string;
  /** Set over the short list that the agent inherits; `undefined` removes one. `process.env` passes everything. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /**
   * Has the operating system confine the agent, its commands and its delegates. For Linux, with bubblewrap.
   * The workspace is read-only under `'deny'` and `'read-only'`, and otherwise writable.
   */
  readonly sandbox?: boolean | SandboxOptions;
  readonly limits?: Partial<AcpProviderLimits>;
  /** Aborting it stops the opening, or later cancels the turn and closes the session. */
  readonly signal?: AbortSignal;
  /** Gets stderr, remote error text and wire frames. All of it is untrusted, and may hold secrets. */
  readonly onDiagnostic?: (diagnostic: AcpDiagnostic) => void;
}

/** Everything that `openSession` takes. Only `agent` is required. */
export interface OpenSessionOptions extends AgentOptions, SettingChoices, ContextOptions {
  /** Decides what the agent asks about. Default `'deny'`. */
  readonly permissions?: Permissions;
  /** An earlier `session.binding`, to go on with that conversation. Its folder is then the default `cwd`. */
  readonly resume?: SessionBinding;
  /** Like `resume`, but goes on with a copy. The original stays as it is. */
  readonly fork?: SessionBinding;
  /** Keeps the conversation in `session.transcript`, with what the agent replays of it. An object sets its limits. */
  readonly transcript?: boolean | Partial<Transcript['limits']>;
  /** Records what each turn changes on disk, for `result.changes` and `session.workspace`. It needs git. */
  readonly trackChanges?: boolean | TrackingOptions;
  /** Gives the agent a private copy of `cwd`, whose changes `session.workspace` brings back. It needs git. */
  readonly isolate?: boolean | IsolateOptions;
  /** The ID of a sign-in method, to use once if the agent will not open without it. Some need it in each process. */
  readonly signInMethod?: string;
  readonly mcpServers?: readonly AcpMcpServer[];
  /** Functions of yours for the agent to call, by name. */
  readonly tools?: Readonly<Record<string, HostTool>>;
  /** Agents that this one may hand tasks to. They work in its folder or a copy, under the same `permissions` and `host`. */
  readonly delegates?: readonly (string | DelegateOptions)[];
  /** Gets each event of each delegate, in a turn or between turns. */
  readonly onDelegateEvent?: (progress: DelegatedEvent) => void;
  /** Gets a delegated task when it is accepted, and whenever its status changes. */
  readonly onDelegateStatus?: (task: DelegationTask) => void;
  /** Called when the agent has sent news of its settings or its slash commands. List them again. It must not throw. */
  readonly onSettingsChange?: () => void;
  /** The most that this session and its delegates may use. Passing one cancels the turn, and refuses later prompts. */
  readonly budget?: BudgetLimits;
  /** An OpenTelemetry tracer. Each turn becomes a span, with children for its tools and delegates. */
  readonly tracer?: Tracer;
  /** True also puts prompts, answers, and the arguments and results of tools in the spans. */
  readonly traceContent?: boolean;
  /** Forms, URLs, files and terminals that the agent may ask the host for. None by default. */
  readonly host?: AcpHostFacilities;
  /** `'leave'` lets what the agent and its delegates started in the background outlive the session. Default `'end'`. */
  readonly descendants?: 'end' | 'leave';
}

export interface TrackingOptions {
  /** Past this size of the record, the oldest turns can no longer be undone. Default 1 GiB. */
  readonly maxBytes?: number;
  /** True lets a turn run untracked where it would otherwise be refused, or wait over two seconds for the record. */
  readonly optional?: boolean;
}

/** A delegate in full. Without an `env` of its own, it gets its parent's. */
export interface DelegateOptions extends Pick<OpenSessionOptions, 'agent' | 'env' | 'instructions'>, SettingChoices {
  /** What the parent calls it. Default: the agent's name. */
  readonly name?: string;
  /** Tells the parent when to choose it. */
  readonly description?: string;
  /** Gives each task a private copy of the parent's workspace, and applies it there when the task completes. */
  readonly isolate?: boolean | Pick<IsolateOptions, 'exclude'>;
}

export function isNameAndLike(agent: AgentOptions['agent']): agent is AgentLike {
  return typeof agent === 'object' && !('command' in agent || 'url' in agent || 'connect' in agent);
}

const checkedByProvider = z.unknown().optional();

/** `defineAgent` checks the rest of it. */
const definitionSchema = z.looseObject({ asking: z.looseObject({}) });
const identityShape = { like: z.union([z.string(), definitionSchema]).optional(), name: z.string().min(1).optional() };

export const agentOptionsSchema = z.strictObject({
  agent: z.union(
    [
      z.string(),
      z.strictObject({ command: z.string().min(1), args: z.array(z.string()).optional(), ...identityShape }),
      z.strictObject({
        url: z.string(),
        // They are checked where they are used, since the union's one message could not name them.
        headers: z.unknown().optional(),
        allowInsecureHeaders: z.boolean().optional(),
        ...identityShape,
      }),
      z.strictObject({ connect: callback(), ...identityShape }),
      z.strictObject(identityShape).required(),
      definitionSchema,
    ],
    'Expected the name of a known agent, a definition from defineAgent, { command, args }, { url } or { connect }',
  ),
  via: callback().optional(),
  cwd: z.string().min(1).optional(),
  // `process.env` is no plain object.
  env: z.looseObject({}).catchall(z.string().optional()).optional(),
  // The provider checks the others. This one never reaches it: it is the default for each prompt's `timeoutMs`.
  limits: z.looseObject({ promptTimeoutMs: timeoutSchema }).optional(),
  sandbox: z.preprocess(fromSwitch, sandboxOptionsSchema.optional()),
  signal: z.instanceof(AbortSignal).optional(),
  onDiagnostic: checkedByProvider,
});

export const copyingShape = { exclude: z.array(z.string().min(1)).optional(), onProgress: callback().optional() };

const delegateSchema = agentOptionsSchema.pick({ agent: true, env: true }).extend({
  ...settingChoicesShape,
  instructions: contextOptionsShape.instructions,
  name: z.string().optional(),
  description: z.string().optional(),
  isolate: z
    .union([z.boolean(), z.strictObject({ exclude: copyingShape.exclude })], 'Expected true, false or { exclude }')
    .optional(),
});

export const openSessionOptionsSchema = agentOptionsSchema.extend({
  ...settingChoicesShape,
  ...contextOptionsShape,
  permissions: z
    .union([z.enum(PRESETS), callback()], `Expected a function or one of: ${PRESETS.join(', ')}`)
    .optional(),
  resume: bindingSchema.optional(),
  fork: bindingSchema.optional(),
  transcript: z.union([z.boolean(), z.looseObject({})], 'Expected true, or its limits').optional(),
  trackChanges: z
    .union(
      [z.boolean(), z.strictObject({ maxBytes: z.int().positive().optional(), optional: z.boolean().optional() })],
      'Expected true, false or { maxBytes, optional }, with a positive whole number of bytes',
    )
    .optional(),
  isolate: z
    .union(
      [
        z.boolean(),
        z.strictObject({ ...copyingShape, from: z.unknown().optional(), label: z.string().min(1).max(256).optional() }),
      ],
      'Expected true, false or { exclude, onProgress, from, label }, with a list of paths, a function, a snapshot and a short text',
    )
    .optional(),
  signInMethod: z.string().min(1).optional(),
  mcpServers: checkedByProvider,
  tools: toolsSchema.optional(),
  delegates: z
    .array(z.preprocess((choice) => (typeof choice === 'string' ? { agent: choice } : choice), delegateSchema))
    .optional(),
  budget: budgetSchema.optional(),
  tracer: z
    .custom((tracer) => typeof Object(tracer).startSpan === 'function', 'Expected an OpenTelemetry tracer')
    .optional(),
  traceContent: z.boolean().optional(),
  onDelegateEvent: callback().optional(),
  onDelegateStatus: callback().optional(),
  onSettingsChange: callback().optional(),
  host: checkedByProvider,
  descendants: z.enum(['end', 'leave']).optional(),
});

export type FindingOptions = AgentOptions &
  Pick<OpenSessionOptions, 'descendants' | 'permissions' | 'additionalDirectories'>;

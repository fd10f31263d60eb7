import * as z from 'zod';
import type { AgentEvent } from '../protocol/events.js';
import { idSchema } from '../protocol/ids.js';
import type { AgentRequest, AgentRequestResolution } from '../protocol/requests.js';
import type { AgentProviderRegistry } from '../runtime/registry.js';
import { callback, integerLimit, isRecord } from '../support/options.js';
import type { DelegationExecutor, DelegationTarget, DelegationTask } from './contracts.js';
import type { DelegationStore } from './stores/store.js';

/** What a coordinator may run, where it keeps tasks, and whom it tells. */
export interface DelegationCoordinatorOptions {
  /** With none, delegation is off. */
  readonly targets: readonly DelegationTarget[];
  /** Runs children on this registry's instances. Give either this or `executor`. */
  readonly registry?: AgentProviderRegistry;
  /** The coordinator disposes of it. */
  readonly executor?: DelegationExecutor;
  /** By default, tasks are kept in memory. */
  readonly store?: DelegationStore;
  readonly limits?: DelegationLimits;
  /**
   * Answers a child's approval or form. Without it, or if it throws, the request is denied. A session from
   * `openSession` goes by its own `permissions` instead.
   */
  readonly onRequest?: (asked: DelegatedRequest) => AgentRequestResolution | Promise<AgentRequestResolution>;
  /** Gets each event of each child. It is not awaited. */
  readonly onEvent?: (progress: DelegatedEvent) => void;
  /** Gets a task when it is accepted, and whenever its status changes. It is not awaited. */
  readonly onStatus?: (task: DelegationTask) => void;
  /** Gets in full what an executor, the store or a callback threw. */
  readonly onError?: (error: unknown, task: DelegationTask) => void;
}

/** One event of a child. */
export interface DelegatedEvent {
  readonly task: DelegationTask;
  readonly target: DelegationTarget;
  readonly event: AgentEvent;
}

/** A child's approval or form, for the host to answer. */
export interface DelegatedRequest {
  readonly task: DelegationTask;
  readonly target: DelegationTarget;
  readonly request: AgentRequest;
  /** Aborts when the child no longer waits for the answer. */
  readonly signal: AbortSignal;
}

const MAX_TASKS = 1_000_000;

const limitsSchema = z.strictObject({
  /** Children that run at once, at each depth. Default 4. */
  maxActive: integerLimit(1, MAX_TASKS, 4),
  /** Runs that wait for a place. Default 32. */
  maxQueued: integerLimit(0, MAX_TASKS, 32),
  /** Generations of children. Default 2. */
  maxDepth: integerLimit(1, 8, 2),
  /** Tasks kept, finished ones included. Default 256. */
  maxTasks: integerLimit(1, MAX_TASKS, 256),
  /** A task's first prompt and its follow-ups. Default 8. */
  maxRunsPerTask: integerLimit(1, 64, 8),
  /** Default 64 KiB. */
  maxPromptBytes: integerLimit(1, 128 * 2 ** 10, 64 * 2 ** 10),
  /** Default 16 KiB. */
  maxResultBytes: integerLimit(1, 128 * 2 ** 10, 16 * 2 ** 10),
  /** A larger patch is left out of its result. Default 1 MiB. */
  maxPatchBytes: integerLimit(0, 16 * 2 ** 20, 2 ** 20),
  /** The longest run, from its prompt. Default 30 minutes. */
  runTimeoutMs: integerLimit(1, 7 * 24 * 3_600_000, 1_800_000),
  /** The longest wait of one `task_status` call. Default 30 seconds, as many agents give a tool only 60. */
  maxWaitMs: integerLimit(0, 600_000, 30_000),
});

/** The bounds of one coordinator. */
export type DelegationLimits = z.input<typeof limitsSchema>;
export type Limits = z.output<typeof limitsSchema>;

export const targetIdSchema = z
  .string()
  .regex(/^[\w.:-]{1,64}$/, 'Expected 1 to 64 letters, digits, ".", ":", "_" or "-"');

const targetSchema = z.strictObject({
  id: targetIdSchema,
  description: z.string().max(2000).optional(),
  instanceId: idSchema.optional(),
  config: z.record(z.string(), z.union([z.string(), z.boolean()])).optional(),
  delegates: z.array(targetIdSchema).optional(),
});

const targetsSchema = z
  .array(targetSchema)
  .max(128)
  .refine(
    (targets) => new Set(targets.map(({ id }) => id)).size === targets.length,
    'Two targets have one ID. Give each its own (for a delegate, with "name")',
  )
  .refine(
    (targets) => targets.every(({ delegates = [] }) => delegates.every((id) => targets.some((each) => each.id === id))),
    'Each of "delegates" must be the ID of a target',
  );

/** An object of the caller's, kept as it is. */
export function objectWith<Port>(method: keyof Port & string): z.ZodType<Port, Port> {
  return z.custom<Port>(
    (value) => isRecord(value) && typeof value[method] === 'function',
    `Expected an object with the method ${method}`,
  );
}

type Option<Name extends keyof DelegationCoordinatorOptions> = NonNullable<DelegationCoordinatorOptions[Name]>;

export const coordinatorOptionsSchema = z.strictObject({
  targets: targetsSchema,
  registry: objectWith<AgentProviderRegistry>('requireInstance').optional(),
  executor: objectWith<DelegationExecutor>('run').optional(),
  store: objectWith<DelegationStore>('acquire').optional(),
  limits: limitsSchema.prefault({}),
  onRequest: callback<Option<'onRequest'>>().optional(),
  onEvent: callback<Option<'onEvent'>>().optional(),
  onStatus: callback<Option<'onStatus'>>().optional(),
  onError: callback<Option<'onError'>>().optional(),
});

export type CoordinatorSettings = z.output<typeof coordinatorOptionsSchema>;

import type { ResultSoFar } from '../conversation/turn-result.js';
import type { AgentEvent } from '../protocol/events.js';
import type { AgentRequest, AgentRequestResolution } from '../protocol/requests.js';
import type { AgentHostBinding } from '../runtime/host-binding.js';

/** An agent that work can be handed to. It is plain data: nothing starts until a task needs it. */
export interface DelegationTarget {
  /** The name that a model uses: at most 64 letters, digits, `.`, `:`, `_` and `-`. */
  readonly id: string;
  /** Tells a model when to choose this target. */
  readonly description?: string;
  /** The registry's instance that serves it. By default, the one named like `id`. */
  readonly instanceId?: string;
  /** Settings by the agent's own names, such as `{ model: 'large' }`. The registry's executor confirms them before each prompt. */
  readonly config?: Readonly<Record<string, string | boolean>>;
  /** The targets that its children may use in turn, as far as their ancestors may. By default, none. */
  readonly delegates?: readonly string[];
}

/** Runs children. The coordinator decides when, and keeps the results. */
export interface DelegationExecutor {
  /** If it throws, the run has failed; after `beforePrompt`, its outcome is unknown. */
  run(run: DelegatedRun, context: DelegatedRunContext): Promise<DelegatedRunEnding>;
  /** For runs that outlive this process: follows one whose `beforePrompt` an earlier process saw at `startedAt`. */
  reattach?(run: DelegatedRun, context: DelegatedRunContext, startedAt: string): Promise<DelegatedRunEnding>;
  /** Releases what it holds in this process. If it fails, it is called again by the next `dispose()`. */
  dispose(): Promise<void>;
}

/** One prompt to one child, as plain data. */
export interface DelegatedRun {
  readonly taskId: string;
  readonly runId: string;
  readonly target: DelegationTarget;
  readonly prompt: string;
  readonly workingDirectory: string;
  /** Counted from the prompt. */
  readonly timeoutMs: number;
  readonly maxResultBytes: number;
  /** In a follow-up, what the executor returned with the task's earlier run. */
  readonly conversation?: string;
}

/** What a run may ask of its coordinator. */
export interface DelegatedRunContext {
  /** Aborts when the run is canceled. Stop the child, and return how it really ended. */
  readonly signal: AbortSignal;
  /** Await this before the prompt can leave, and send nothing if it fails. It is what prevents a replay. */
  beforePrompt(place?: DelegatedRunPlace): Promise<void>;
  /** For a run that waits in a queue of the executor's after `beforePrompt`: it shows as `queued` while this is set. */
  setQueued(queued: boolean): void;
  onEvent(event: AgentEvent): void;
  /** Asks the host. Abort `signal` when the child no longer waits. */
  onRequest(request: AgentRequest, signal: AbortSignal): Promise<AgentRequestResolution>;
  /** Tells the host of a failure in full. A result has only what is safe for a model and a store. */
  onError(error: unknown): void;
  /** The delegation tools for the child's own session, if it may delegate. */
  createHostBinding(): AgentHostBinding | undefined;
}

/** Where a run's work can be found. It is stored before the prompt leaves, so that a crash cannot lose it. */
export interface DelegatedRunPlace {
  /** Whatever the executor needs to continue the conversation, such as a binding in JSON. No model is shown it. */
  readonly conversation?: string;
  /** The private copy, for `listWorkspaces` on the machine that ran the task. */
  readonly workspaceId?: string;
}

/** The fields of a turn's result that a task keeps, if its session is from `openSession`. */
type KeptOfTurn =
  | 'denials'
  | 'warnings'
  | 'changes'
  | 'patch'
  | 'verification'
  | 'outputIssues'
  | 'cost'
  | 'budgetExceeded'
  | 'durationMs'
  | 'model';

/** How a run ended. `unknown` means that the child may have done any part of the work. */
export interface DelegationResult
  extends Partial<Pick<ResultSoFar, KeptOfTurn>>,
    Pick<DelegatedRunPlace, 'workspaceId'> {
  readonly outcome: 'completed' | 'failed' | 'canceled' | 'expired' | 'unknown';
  /** The child's messages, a blank line between them. If they were too long, this is their end. */
  readonly text: string;
  readonly truncated: boolean;
  /** The agent's stop reason, or `not_dispatched` if it never got the prompt. */
  readonly reason?: string;
  readonly error?: { readonly code: string; readonly message: string };
  /** With `output` in `promptOptions`, the checked answer, as JSON gives it back. */
  readonly output?: unknown;
}

/** What an executor returns. */
export interface DelegatedRunEnding extends DelegationResult, DelegatedRunPlace {}

/** A task as the host sees it. `status`, `prompt`, `result` and the times are those of its latest run. */
export interface DelegationTask extends DelegatedRunPlace {
  readonly taskId: string;
  readonly runId: string;
  /** The name given to `bindParent`, or the task ID of the child that delegated this one. */
  readonly parentId: string;
  readonly targetId: string;
  /** 1 for a child of the host's own session. */
  readonly depth: number;
  readonly workingDirectory: string;
  readonly prompt: string;
  /** `waiting` is for the host's answer to a request. */
  readonly status: 'queued' | 'running' | 'waiting' | DelegationResult['outcome'];
  readonly result?: DelegationResult;
  /** When the run was accepted, in ISO 8601. An earlier release stored only `startedAt`. */
  readonly createdAt?: string;
  /** When its prompt was about to be sent, or was handed to a fleet. */
  readonly startedAt?: string;
  /** When the coordinator learnt how it ended. */
  readonly endedAt?: string;
}

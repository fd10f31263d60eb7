// What the coordinator, the workflow and the workers say to each other. The workflow's sandbox loads this file too.
import type { AgentEvent } from '../../protocol/events.js';
import type { AgentRequest } from '../../protocol/requests.js';
import type { DelegatedRun, DelegatedRunPlace } from '../contracts.js';

export const WORKFLOW = 'delegatedRun';
export const ACTIVITY = 'runDelegatedChild';
/** The update by which one worker wins the right to send the prompt. Its arguments are a `Claim`. */
export const CLAIM = 'claim';
/** A signal from the worker, with a list of `Report`. */
export const REPORT = 'report';
/** A signal from the coordinator, with a resolution. */
export const ANSWER = 'answer';
/** The failure type by which a worker hands back a run that it has not prompted. It carries the worker's token. */
export const GIVEN_BACK = 'GivenBack';

export const DEFAULT_TASK_QUEUE = 'acp-host';
/** How long a worker may hold a run without prompting, before it gives it back. */
export const PREPARATION_MS = 30 * 60_000;

export interface FleetRun {
  readonly version: 1;
  readonly run: DelegatedRun;
  /** The target's queue. For a follow-up, it is the queue of the worker that holds the conversation. */
  readonly activityQueue: string;
  readonly heartbeatTimeoutMs: number;
}

export type Claim = [attempt: number, token: string, place?: DelegatedRunPlace];

export interface FleetAttempt {
  readonly run: DelegatedRun;
  readonly attempt: number;
}

export type Report =
  | { readonly kind: 'event'; readonly event: AgentEvent }
  | { readonly kind: 'request'; readonly request: AgentRequest }
  | { readonly kind: 'withdrawal' };

/** What the coordinator stores as a task's `conversation`, in JSON. */
export interface FleetConversation {
  readonly version: 1;
  readonly workerQueue: string;
  readonly conversation: string;
}

export function targetQueue(taskQueue: string, targetId: string): string {
  return `${taskQueue}/target/${targetId}`;
}

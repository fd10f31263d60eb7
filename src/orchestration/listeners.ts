import { setImmediate } from 'node:timers/promises';
import { denialOf } from '../conversation/request-relay.js';
import type { AgentEvent } from '../protocol/events.js';
import type { AgentRequest, AgentRequestResolution } from '../protocol/requests.js';
import { ignore } from '../support/cleanup.js';
import { untilAborted } from '../support/deadline.js';
import type { DelegationTarget, DelegationTask } from './contracts.js';
import type { CoordinatorSettings } from './options.js';
import type { TaskTable } from './task-table.js';

/** Calls the host's callbacks, none of which can harm a run by throwing. */
export class Listeners {
  readonly #host: CoordinatorSettings;
  readonly #taskTable: TaskTable;
  #statusGate = Promise.resolve();

  constructor(host: CoordinatorSettings, taskTable: TaskTable) {
    this.#host = host;
    this.#taskTable = taskTable;
  }

  /** Delays `onStatus` until `createDelegationCoordinator` has returned, since the listener may use the coordinator. */
  awaitHost(): void {
    this.#statusGate = setImmediate();
  }

  status(taskId: string): void {
    const task = this.#view(taskId);
    // Later, so that a listener which calls the coordinator never finds it in the middle of a change.
    void this.#statusGate.then(() => this.#call(task, () => this.#host.onStatus?.(task)));
  }

  event(taskId: string, target: DelegationTarget, event: AgentEvent): void {
    const { onEvent } = this.#host;
    if (!onEvent) return;
    const task = this.#view(taskId);
    this.#call(task, () => onEvent({ task, target, event }));
  }

  error(task: DelegationTask, error: unknown): void {
    Promise.resolve()
      .then(() => this.#host.onError?.(error, task))
      .catch(ignore);
  }

  async request(
    taskId: string,
    target: DelegationTarget,
    request: AgentRequest,
    signal: AbortSignal,
  ): Promise<AgentRequestResolution> {
    const { onRequest } = this.#host;
    if (!onRequest) return denialOf(request);
    const { pauses } = this.#taskTable;
    pauses.set(taskId, 'waiting');
    this.status(taskId);
    let answered = false;
    // Done at once on abort: the child's next request may open before this function resumes.
    const stopWaiting = (): void => {
      if (answered) return;
      answered = true;
      pauses.delete(taskId);
      this.status(taskId);
    };
    signal.addEventListener('abort', stopWaiting);
    try {
      return await untilAborted(onRequest({ task: this.#view(taskId), target, request, signal }), signal);
    } finally {
      stopWaiting();
    }
  }

  #view(taskId: string): DelegationTask {
    return this.#taskTable.view(this.#taskTable.require(taskId));
  }

  #call(task: DelegationTask, listener: () => unknown): void {
    try {
      const returned = listener();
      if (returned instanceof Promise) returned.catch((error: unknown) => this.error(task, error));
    } catch (error) {
      this.error(task, error);
    }
  }
}

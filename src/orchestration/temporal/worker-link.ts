import type { Client, WorkflowHandle } from '@temporalio/client';
import { denialOf } from '../../conversation/request-relay.js';
import type { AgentEvent } from '../../protocol/events.js';
import type { AgentRequest, AgentRequestResolution } from '../../protocol/requests.js';
import { settlesWithin } from '../../support/deadline.js';
import { DelegationError } from '../errors.js';
import { callServer } from './calls.js';
import { HistoryReader } from './history-reader.js';
import { ProgressBatcher } from './progress.js';
import { CLAIM, type Claim, REPORT, type Report } from './wire.js';

const LAST_REPORT_MS = 10_000;
const MAX_REQUESTS = 1000;
const MAX_REQUEST_BYTES = 2 ** 20;
const MAX_TOTAL_REQUEST_BYTES = 16 * 2 ** 20;

export interface LinkSettings {
  readonly progressIntervalMs: number;
  onError(error: unknown): void;
}

/** A worker's side of one run: it claims the right to prompt, sends reports in order, and receives answers. */
export class WorkerLink {
  readonly #client: Client;
  readonly #handle: WorkflowHandle;
  readonly #history: HistoryReader;
  readonly #onError: LinkSettings['onError'];
  readonly #timer: NodeJS.Timeout;
  readonly #progress = new ProgressBatcher();
  /** Separate from the activity's signal, because reports must still be sent after the activity is canceled. */
  readonly #lifetime = new AbortController();
  #sent: Promise<void> = Promise.resolve();
  #unsent = 0;
  #requests = 0;
  #requestBytes = 0;

  constructor(client: Client, workflowId: string, { progressIntervalMs, onError }: LinkSettings) {
    this.#client = client;
    this.#handle = client.workflow.getHandle(workflowId);
    this.#history = new HistoryReader(client, workflowId);
    this.#onError = onError;
    this.#timer = setInterval(() => this.#unsent === 0 && this.#report(), progressIntervalMs);
  }

  claim([attempt, token, place]: Required<Claim>, signal: AbortSignal): Promise<boolean> {
    return callServer(this.#client, signal, () =>
      this.#handle.executeUpdate<boolean, Claim>(CLAIM, { args: [attempt, token, place], updateId: token }),
    );
  }

  event(event: AgentEvent): void {
    this.#progress.add(event);
  }

  /** Sends a request to the coordinator. It is never shortened, since nobody should approve what they cannot see. */
  async ask(request: AgentRequest, signal: AbortSignal): Promise<AgentRequestResolution> {
    const bytes = Buffer.byteLength(JSON.stringify(request));
    if (
      bytes > MAX_REQUEST_BYTES ||
      this.#requestBytes + bytes > MAX_TOTAL_REQUEST_BYTES ||
      this.#requests >= MAX_REQUESTS
    ) {
      const message = 'A request was denied unasked: a fleet carries 1 MiB for one, and 1,000 or 16 MiB for a run.';
      this.#progress.warn('request_too_large', message);
      return denialOf(request);
    }
    this.#requests++;
    this.#requestBytes += bytes;
    this.#report({ kind: 'request', request });
    const withdraw = (): void => this.#report({ kind: 'withdrawal' });
    signal.addEventListener('abort', withdraw);
    try {
      while (!this.#history.ended) {
        for (const message of (await this.#history.next(signal)).flatMap(({ messages }) => messages)) {
          if (message.kind === 'answer' && message.resolution.requestId === request.requestId)
            return message.resolution;
        }
      }
      throw new DelegationError('fleet_refused', 'The workflow ended while a request was open.');
    } finally {
      signal.removeEventListener('abort', withdraw);
    }
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.#report();
    await settlesWithin(this.#sent, LAST_REPORT_MS);
    this.#lifetime.abort();
  }

  #report(...more: Report[]): void {
    const reports = [...this.#progress.take().map((event): Report => ({ kind: 'event', event })), ...more];
    if (reports.length === 0) return;
    this.#unsent++;
    this.#sent = this.#sent
      .then(() => callServer(this.#client, this.#lifetime.signal, () => this.#handle.signal(REPORT, reports)))
      .catch(this.#onError)
      .finally(() => this.#unsent--);
  }
}

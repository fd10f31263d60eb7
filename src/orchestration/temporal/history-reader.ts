import type { Client } from '@temporalio/client';
import type { AgentRequestResolution } from '../../protocol/requests.js';
import { callServer } from './calls.js';
import { ANSWER, REPORT, type Report } from './wire.js';

/**
 * Keeps a page of history under the 4 MiB that the client accepts. The server sizes pages in batches of events, not in
 * bytes. An agent's request takes up to 1 MiB, and two requests are always a few batches apart.
 */
const PAGE_BATCHES = 4;

type Page = Awaited<ReturnType<Client['workflowService']['getWorkflowExecutionHistory']>>;
type HistoryEvent = NonNullable<NonNullable<Page['history']>['events']>[number];
type Payloads = NonNullable<HistoryEvent['workflowExecutionSignaledEventAttributes']>['input'];

export type Message =
  Report | { readonly kind: 'claim' } | { readonly kind: 'answer'; readonly resolution: AgentRequestResolution };

/** One event of the history, with the messages in it. */
export interface HistoryEntry {
  readonly position: number;
  readonly messages: readonly Message[];
}

/**
 * Follows a run's signals through its history. Unlike queries and updates, this needs no worker, adds nothing to the
 * history, and misses nothing that was said while the reader was away.
 */
export class HistoryReader {
  readonly #client: Client;
  readonly #workflowId: string;
  #pageToken: Uint8Array | undefined;
  ended = false;

  constructor(client: Client, workflowId: string) {
    this.#client = client;
    this.#workflowId = workflowId;
  }

  /** Waits for more. After an abort, the next call goes on from the same place. */
  async next(signal: AbortSignal): Promise<HistoryEntry[]> {
    const client = this.#client;
    const page = await callServer(client, signal, () =>
      client.workflowService.getWorkflowExecutionHistory({
        namespace: client.options.namespace,
        execution: { workflowId: this.#workflowId },
        waitNewEvent: true,
        skipArchival: true,
        maximumPageSize: PAGE_BATCHES,
        nextPageToken: this.#pageToken,
      }),
    );
    if (client.options.loadedDataConverter.externalStorage) await this.#retrieveStored(page);
    const entries: HistoryEntry[] = [];
    for (const event of page.history?.events ?? []) {
      entries.push({ position: Number(event.eventId), messages: await this.#messagesIn(event) });
    }
    signal.throwIfAborted();
    this.#pageToken = page.nextPageToken;
    this.ended = !page.nextPageToken?.length;
    return entries;
  }

  /** Replaces references to external storage with their payloads, as the client does. It has no public call for one page. */
  async #retrieveStored(page: Page): Promise<void> {
    const sdk = await import('@temporalio/common/internal/internal-non-workflow');
    const { namespace, loadedDataConverter } = this.#client.options;
    const initialContext = { type: 'workflow', namespace, workflowId: this.#workflowId } as const;
    const walk = sdk.walkGetWorkflowExecutionHistoryResponse;
    await sdk.decodeExternalStorageReferences(page, walk, loadedDataConverter, { initialContext });
    const { externalStorage } = loadedDataConverter;
    const driverOperationLimit = sdk.newDriverOperationLimit(externalStorage);
    await sdk.visit(
      page,
      walk,
      sdk.externalStorageRetrieveVisitOptions({ externalStorage, driverOperationLimit, payloadCache: false }),
    );
  }

  async #messagesIn(event: HistoryEvent): Promise<Message[]> {
    const signal = event.workflowExecutionSignaledEventAttributes;
    if (signal?.signalName === REPORT) return (await this.#decode<Report[]>(signal.input)).flat();
    if (signal?.signalName === ANSWER) {
      const resolutions = await this.#decode<AgentRequestResolution>(signal.input);
      return resolutions.map((resolution) => ({ kind: 'answer', resolution }));
    }
    const claim = event.workflowExecutionUpdateCompletedEventAttributes?.outcome?.success;
    return claim && (await this.#decode<boolean>(claim))[0] ? [{ kind: 'claim' }] : [];
  }

  async #decode<Value>(encoded: Payloads): Promise<Value[]> {
    const { namespace, loadedDataConverter } = this.#client.options;
    const context = { type: 'workflow', namespace, workflowId: this.#workflowId } as const;
    let payloads = encoded?.payloads ?? [];
    for (const codec of loadedDataConverter.payloadCodecs.toReversed())
      payloads = await codec.decode(payloads, context);
    return payloads.map((payload) => loadedDataConverter.payloadConverter.fromPayload<Value>(payload, context));
  }
}

import { defaultPayloadConverter, ExternalStorage } from '@temporalio/common';
import * as sdk from '@temporalio/common/internal/internal-non-workflow';
import { expect, test } from 'vitest';
import { HistoryReader } from '../../src/orchestration/temporal/history-reader.js';
import { ANSWER } from '../../src/orchestration/temporal/wire.js';

test('a signal that Temporal moved to external storage is read from there', async () => {
  const kept = [];
  const driver = {
    name: 'list',
    type: 'list',
    store: async (_context, payloads) =>
      payloads.map((payload) => ({ claimData: { at: `${kept.push(payload) - 1}` } })),
    retrieve: async (_context, claims) => claims.map(({ claimData }) => kept[claimData.at]),
  };
  const externalStorage = new ExternalStorage({ drivers: [driver], payloadSizeThreshold: 0 });
  const resolution = { requestId: 'r' };
  const signal = { signalName: ANSWER, input: { payloads: [defaultPayloadConverter.toPayload(resolution)] } };
  const page = { history: { events: [{ eventId: 1, workflowExecutionSignaledEventAttributes: signal }] } };
  const storing = sdk.externalStorageStoreVisitOptions({ externalStorage, namespace: 'default' });
  await sdk.visit(page, sdk.walkGetWorkflowExecutionHistoryResponse, storing);
  expect(kept).toHaveLength(1);

  const client = {
    options: { namespace: 'default', loadedDataConverter: sdk.loadDataConverter({ externalStorage }) },
    withAbortSignal: (_signal, call) => call(),
    withDeadline: (_deadline, call) => call(),
    workflowService: { getWorkflowExecutionHistory: async () => page },
  };
  expect(await new HistoryReader(client, 'run').next(new AbortController().signal)).toEqual([
    { position: 1, messages: [{ kind: 'answer', resolution }] },
  ]);
});

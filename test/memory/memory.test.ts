import { expect, test } from 'vitest';
import { APIS, FULL, KIB, MIB, runScenario } from './scenario.js';

const STALLS = FULL
  ? [...APIS, 'WebSocket'].flatMap((api) => ['text flood', 'tool flood'].map((flood) => ({ api, flood })))
  : [
      { api: 'provider', flood: 'tool flood' },
      { api: 'openSession', flood: 'text flood' },
      { api: 'WebSocket', flood: 'text flood' },
    ];

test.concurrent.for(STALLS)(
  '$api: a reader that stalls in a $flood stays small, loses nothing, and can cancel',
  async (stall, context) => {
    const result = await runScenario(context, { scenario: 'stall', ...stall, stallMs: FULL ? 10_000 : 500 });
    expect(result.grownBytes).toBeLessThan(64 * MIB);
    expect(result).toMatchObject({ outcome: 'canceled', received: result.sent });
  },
);

/** Compiled code lives on the heap, and would look like a leak. */
const NO_COMPILERS = [
  '--no-opt',
  '--no-maglev',
  '--no-sparkplug',
  '--no-flush-bytecode',
  '--no-lazy-feedback-allocation',
  '--single-threaded-gc',
];

function expectNothingKept(grown) {
  expect(grown.heapBytes).toBeLessThan((FULL ? 256 : 128) * KIB);
  expect(grown).toMatchObject({ listeners: 0, descriptors: 0 });
  // The process scan and the guardian have timers that come and go.
  expect(grown.timers).toBeLessThanOrEqual(2);
}

// openSession runs on the provider, so the quick run covers both with it.
const LAYERS = FULL ? APIS : ['openSession'];

test.for(LAYERS)('%s: the heap is flat over many turns', async (api, context) => {
  const size = FULL ? { warmUp: 5000, count: 10_000 } : { warmUp: 100, count: 500 };
  expectNothingKept(await runScenario(context, { scenario: 'turns', api, ...size }, NO_COMPILERS));
});

test.for(APIS)('%s: the heap is flat over many sessions', async (api, context) => {
  const size = FULL ? { warmUp: 200, count: 1000 } : { warmUp: 4, count: 8 };
  expectNothingKept(await runScenario(context, { scenario: 'sessions', api, atOnce: 4, ...size }, NO_COMPILERS));
});

test.for(LAYERS)('%s: many sessions stream at once, each in little memory', async (api, context) => {
  const count = FULL ? 200 : 8;
  const { turns, heapBytes } = await runScenario(context, { scenario: 'live', api, count });
  expect(turns).toHaveLength(count);
  for (const turn of turns) expect(turn).toMatchObject({ outcome: 'canceled', received: turn.sent });
  expect(heapBytes / count).toBeLessThan(256 * KIB);
});

test('input past a limit is refused under a capped heap, and the host goes on', async (context) => {
  const expected = {
    'endless line': 'acp_message_too_large',
    'deep nesting': 'acp_message_too_deep',
    'flood of approvals': 'acp_session_queue_full',
    'flood of unfinished tools': 'acp_session_queue_full',
    'flood of unknown notifications': 'acp_discard_rate_exceeded',
    'flood of requests, never reading': 'acp_too_many_requests',
    'large reads, never reading': 'acp_outbound_overflow',
    [`flood of stderr:${FULL ? 2048 : 256}`]: 'completed',
    'ordinary turn': 'completed',
  };
  const behaviours = Object.keys(expected);
  const { endings, peakRssBytes } = await runScenario(context, { scenario: 'excess', api: 'provider', behaviours }, [
    '--max-old-space-size=64',
  ]);
  expect(Object.fromEntries(behaviours.map((behaviour) => [behaviour, endings[behaviour].ending]))).toEqual(expected);
  // Buffers are outside the heap, so its cap alone would not notice them.
  expect(peakRssBytes).toBeLessThan(256 * MIB);
});

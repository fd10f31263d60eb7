import { join } from 'node:path';
import { setImmediate as tick } from 'node:timers/promises';
import { defineTool, deleteSession, inspectAgent, listSessions, openSession, signIn, signOut } from 'acp-host';
import { scriptedAgent } from 'acp-host/testing';
import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import * as z from 'zod';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { open } from './helpers.js';

const unhandled = [];
const note = (reason) => unhandled.push(reason);
beforeEach(() => void process.on('unhandledRejection', note));
afterEach(async () => {
  await tick();
  process.off('unhandledRejection', note);
  expect(unhandled.splice(0)).toEqual([]);
});

const throws = () => {
  throw new Error('Thrown.');
};
const rejects = async () => throws();
const standard = (validate) => ({ '~standard': { version: 1, vendor: 'own', validate } });
const script = {
  initialize: { agentCapabilities: { mcpCapabilities: { http: true } } },
  turns: [
    async (turn) => {
      if (turn.text === 'Hang') return turn.hang('until-cancel');
      await turn.ask({ title: 'Act' });
      await turn.say('{"a":1}');
    },
  ],
};

const PROMPT_OPTIONS = [
  {},
  { attachments: [join(import.meta.dirname, 'missing.txt')] },
  { attachments: [import.meta.dirname] },
  { attachments: [7] },
  { images: [new Uint8Array(3)] },
  { timeoutMs: -1 },
  { timeoutMs: 1 },
  { signal: AbortSignal.abort() },
  { unknown: true },
  { trackChanges: true },
  { output: { type: 'nonsense' } },
  { output: { $ref: 'elsewhere' } },
  { output: z.object({ a: z.number().refine(rejects) }), outputRetries: 0 },
  { output: z.object({ a: z.number().transform(throws) }), outputRetries: 0 },
  { output: standard(rejects), outputRetries: 0 },
  { output: standard(() => undefined), outputRetries: 0 },
  { output: { '~standard': null } },
];
/** Each returns all that its caller could wait for. */
const USES = {
  nothing: () => undefined,
  result: (turn) => turn.result,
  cancel: (turn) => turn.cancel(),
  steer: (turn) => Promise.allSettled([turn.steer(7), turn.steer('More'), turn.result]),
  twoLoops: (turn) => Promise.allSettled([read(turn), read(turn)]),
  throwingLoop: (turn) => read(turn, throws),
};
const OTHER_CALLS = [
  (session) => session.prompt(),
  (session) => session.prompt(' '),
  (session) => session.configure({ model: 'missing' }),
  (session) => session.configure(7),
  (session) => session.listSettings(),
  (session) => session.listCommands(),
  (session) => session.subscribe('text'),
  (session) => session.subscribe(throws),
  (session) => session.subscribe(rejects),
  (session) => read(session.watchActivity({ signal: AbortSignal.abort() })),
];

async function read(events, onEvent = () => {}) {
  for await (const event of events) await onEvent(event);
}

const promptCall = fc
  .record({
    options: fc.array(fc.constantFrom(...PROMPT_OPTIONS), { minLength: 1, maxLength: 2 }),
    ifBusy: fc.constantFrom('throw', 'queue', 'interrupt'),
    use: fc.constantFrom(...Object.keys(USES)),
  })
  .map(({ options, ifBusy, use }) =>
    Object.assign((session) => USES[use](session.prompt('Go', Object.assign({ ifBusy }, ...options))), {
      [fc.toStringMethod]: () => fc.stringify({ options, ifBusy, use }),
    }),
  );
const call = fc.oneof({ weight: 4, arbitrary: promptCall }, { weight: 1, arbitrary: fc.constantFrom(...OTHER_CALLS) });

test.for(['idle', 'busy', 'full', 'closed'])(
  'no wrong call on a session that is %s hangs or is left unhandled',
  (state) =>
    fc.assert(
      fc.asyncProperty(
        fc.array(call, { minLength: 1, maxLength: 5 }),
        fc.constantFrom('all', throws, rejects, () => 'nonsense'),
        fc.constantFrom(undefined, throws, rejects),
        async (calls, permissions, onDiagnostic) => {
          const { session } = await open(script, { permissions, onDiagnostic });
          const count = { busy: 1, full: 33 }[state] ?? 0;
          const blockers = Array.from({ length: count }, () => session.prompt('Hang', { ifBusy: 'queue' }));
          if (state === 'closed') await session.close();

          const settled = Promise.allSettled(calls.map(async (make) => make(session)));
          await Promise.all(blockers.toReversed().map((turn) => turn.cancel()));
          await settled;
          await session.close();
          await tick();
          expect(unhandled).toEqual([]);
        },
      ),
      { seed: 4711, numRuns: 25 },
    ),
);

test('each entry point rejects wrong options, and leaves nothing unhandled', async () => {
  const wrong = [
    ...[{ agent: 'missing-agent' }, { agent: { command: '/missing' } }, { agent: 7 }, { cwd: '/missing' }],
    ...[{ agent: { connect: throws } }, { agent: { connect: rejects } }, { agent: { connect: () => 7 } }],
    ...[throws, rejects].map((via) => ({ agent: { command: 'agent' }, via })),
    ...[{ signal: AbortSignal.abort() }, { env: 7 }, { limits: { maxQueuedMessages: -1 } }, { unknown: true }],
  ];
  for (const enter of [openSession, inspectAgent, listSessions, deleteSession, signIn, signOut]) {
    for (const options of wrong) {
      const agent = { connect: scriptedAgent(script).createConnection };
      await expect(enter({ agent, cwd: temporaryFolder(), ...options })).rejects.toThrow();
    }
  }
});

test('a tool whose schema rejects is a failed call', async () => {
  const add = defineTool({ description: 'Adds.', input: z.object({ a: z.number().refine(rejects) }), run: () => 1 });
  const turns = [[{ mcp: { name: 'add', input: { a: 1 } } }]];
  const { session } = await open({ ...script, turns }, { permissions: 'all', tools: { add } });
  const { warnings } = await session.prompt('Go').result;
  expect(warnings).toContainEqual({ code: 'host_tool_failed', message: expect.stringContaining('Thrown.') });
});

test.for(['queue', 'interrupt'])('a prompt with ifBusy: %s can be awaited inside an earlier loop', async (ifBusy) => {
  const { session } = await open({ turns: [[{ flood: { chunks: 1000, text: 'a' } }], [{ say: 'Second.' }]] });
  const first = session.prompt('One');
  let text = '';
  await read(first, async ({ type, payload }) => {
    if (type === 'content.delta') text += payload.delta;
    if (type === 'turn.started') expect((await session.prompt('Two', { ifBusy }).result).text).toBe('Second.');
  });
  expect(text).toBe((await first.result).text);
  if (ifBusy === 'queue') expect(text).toHaveLength(1000);
});

test('a turn’s own result can be awaited inside its loop', async () => {
  const { session } = await open([{ say: 'Done.' }]);
  const turn = session.prompt('Go');
  const texts = new Set();
  await read(turn, async () => texts.add((await turn.result).text));
  expect([...texts]).toEqual(['Done.']);
});

test('a loop that holds up a prompt, and is too far behind to keep, gets an error', async () => {
  const { session } = await open({ turns: [[{ flood: { chunks: 40, text: 'a'.repeat(2 ** 19) } }], [{ say: 'Two' }]] });
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  try {
    const loop = read(session.prompt('One'), async ({ type }) => {
      if (type !== 'turn.started') return;
      let isOver = false;
      session.prompt('Two', { ifBusy: 'queue' }).result.then(() => (isOver = true));
      while (!isOver) await Promise.all([vi.advanceTimersByTimeAsync(1000), tick()]);
    });
    await expect(loop).rejects.toMatchObject({ code: 'events_consumed' });
  } finally {
    vi.useRealTimers();
  }
});

test('a loop that stands still does not delay the tool budget', async () => {
  const stopped = {};
  stopped.promise = new Promise((resolve) => (stopped.resolve = resolve));
  const work = async (turn) => {
    for (const title of ['One', 'Two']) await turn.tool({ title });
    await turn.hang('until-cancel').finally(stopped.resolve);
  };
  const { session } = await open(work, { permissions: 'all', budget: { toolCalls: 1 } });
  const turn = session.prompt('Go');
  await read(turn, () => stopped.promise);
  expect(await turn.result).toMatchObject({ outcome: 'canceled', budgetExceeded: 'toolCalls' });
});

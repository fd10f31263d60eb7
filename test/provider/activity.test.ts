import { expect, test } from 'vitest';
import { chunk, permission, tick, update } from '../transport/peer';
import { runTurn } from './host';
import { openWire } from './wire-agent';

const watch = (session, signal?) => session.activity.watchActivity({ signal })[Symbol.asyncIterator]();

async function closeAndRead(session) {
  await tick();
  await session.close();
  const events = [];
  for await (const event of session.activity.watchActivity()) events.push(event);
  return events;
}

function playTurn(agent, session, before, after = []) {
  const turn = runTurn(session);
  agent.send(...before, agent.ending(), ...after);
  return turn;
}

test('a chunk just after end_turn reaches the activity stream, not the next turn', async () => {
  const { agent, session } = await openWire();
  const first = await playTurn(agent, session, [chunk('One')], [chunk('Late')]);
  const second = await playTurn(agent, session, [chunk('Two')]);
  expect([first.text, second.text]).toEqual(['One', 'Two']);
  expect(await closeAndRead(session)).toMatchObject([
    { type: 'item.started', turnId: undefined },
    { type: 'content.delta', payload: { delta: 'Late' } },
    { type: 'item.completed' },
  ]);
});

test('tools that run long after a turn are seen live, and the session stays usable', async () => {
  const { agent, session } = await openWire();
  await playTurn(agent, session, [chunk('One')]);
  const next = watch(session).next();
  await tick();
  agent.send(update({ sessionUpdate: 'tool_call', toolCallId: 't', title: 'Background' }));
  expect((await next).value).toMatchObject({ type: 'item.started', payload: { title: 'Background' } });
  const { events, text } = await playTurn(agent, session, [chunk('Two')]);
  expect([text, JSON.stringify(events).includes('Background')]).toEqual(['Two', false]);
});

test('an idle session grants no approval, and says so', async () => {
  const { agent, session } = await openWire();
  agent.send(permission(1));
  expect(await closeAndRead(session)).toMatchObject([{ payload: { code: 'approval_declined' } }]);
  expect(agent.received.at(-1)).toMatchObject({ id: 1, result: { outcome: { outcome: 'cancelled' } } });
});

test.each([
  ['count', 1100, '', 1024, 8 * 2 ** 20],
  ['size', 10, 'x'.repeat(20_000), 3, 128 * 1024],
])(
  'past its %s, the buffer drops the oldest and says how many',
  async (_what, count, padding, kept, maxQueuedBytes) => {
    const { agent, session } = await openWire({ limits: { maxQueuedBytes } });
    const plan = (index) =>
      update({
        sessionUpdate: 'plan',
        entries: [{ content: `${index}${padding}`, priority: 'low', status: 'pending' }],
      });
    agent.send(...Array.from({ length: count }, (_, index) => plan(index)));
    const [warning, ...events] = await closeAndRead(session);
    expect(warning.payload).toMatchObject({
      code: 'activity_dropped',
      message: expect.stringMatching(`^${count - kept} `),
    });
    expect(events).toHaveLength(kept);
    expect(JSON.stringify(events.at(-1))).toContain(`"${count - 1}`);
  },
);

test('there is one watcher at a time; an abort frees its place, and a loss reaches it', async () => {
  const { agent, session } = await openWire();
  const controller = new AbortController();
  const first = watch(session, controller.signal).next();
  await expect(watch(session).next()).rejects.toMatchObject({ code: 'concurrent_operation' });
  controller.abort();
  expect((await first).done).toBe(true);
  const second = watch(session).next();
  agent.die();
  await expect(second).rejects.toMatchObject({ code: 'acp_provider_peer_closed' });
});

import { expect, onTestFinished, test, vi } from 'vitest';
import { open } from './helpers.js';
import { chunk, ending, openWire, update } from './wire-agent.js';

function listen(session) {
  const events = [];
  const stop = session.subscribe((event) => events.push(event));
  const until = (type: string, count = 1) =>
    expect.poll(() => events.filter((event) => event.type === type).length, { interval: 5 }).toBe(count);
  const text = () => events.map(({ payload }) => payload.delta ?? '').join('');
  return { events, stop, until, text };
}

test('a turn with an approval runs to its end with only listeners, and one that throws harms nothing', async () => {
  const { session } = await open([{ ask: { title: 'Run' } }, { flood: { chunks: 2000, text: 'x'.repeat(3000) } }], {
    permissions: 'all',
  });
  session.subscribe(() => {
    throw new Error('Broken');
  });
  session.subscribe(() => Promise.reject(new Error('Broken later')));
  const [one, other] = [listen(session), listen(session)];
  const turn = session.prompt('Go');
  await one.until('turn.completed');

  expect([one.text().length, other.events.length]).toEqual([6_000_000, one.events.length]);
  expect((await turn.result).warnings.map(({ code }) => code)).toEqual(['listener_failed', 'listener_failed']);
  expect(() => turn[Symbol.asyncIterator]()).toThrow('can be read once');
});

test('a loop that starts late still gets every event', async () => {
  const { session } = await open([{ say: 'Hello' }], { permissions: 'all' });
  const { events, until } = listen(session);
  const turn = session.prompt('Go');
  await until('turn.completed');
  const iterated = [];
  for await (const event of turn) iterated.push(event);
  expect(iterated).toEqual(events);
});

test('listeners get the title and what is said between turns, beside a watcher, until they stop', async () => {
  let speak: (frames: unknown[]) => void;
  const { session } = await openWire({
    'session/prompt': ({ id }, write) => {
      speak = write;
      return [chunk('A'), ending(id), update({ sessionUpdate: 'session_info_update', title: 'Tests' }), chunk('B')];
    },
  });
  const [stays, leaves] = [listen(session), listen(session)];
  await session.prompt('Go').result;
  await stays.until('content.delta', 2);
  expect(session.title).toBe('Tests');
  leaves.stop();

  const watcher = session.watchActivity()[Symbol.asyncIterator]();
  const next = watcher.next();
  speak([chunk('C')]);
  expect((await next).value.payload.delta).toBe('C');
  await watcher.return();
  speak([chunk('D'), 'exit']);
  await stays.until('runtime.warning');
  expect([[...stays.text()].sort().join(''), leaves.text().length]).toEqual(['ABCD', 2]);
  expect(stays.events.at(-1).payload.code).toBe('session_lost');
});

test('a listener can prompt again when it sees the ending', async () => {
  const { session } = await open([{ say: 'Hello' }], { permissions: 'all' });
  const { until } = listen(session);
  const stop = session.subscribe(({ type }) => {
    if (type !== 'turn.completed') return;
    stop();
    session.prompt('Again');
  });
  session.prompt('Go');
  await until('turn.completed', 2);
});

test('what follows a turn, and the loss of the agent, come after that turn even if it is read late', async () => {
  const { session, received } = await openWire(
    {
      'session/prompt': ({ id }, write) =>
        void setTimeout(() => write([chunk('In'), ending(id), chunk('After'), 'exit']), 5),
    },
    { transcript: true },
  );
  const turn = session.prompt('Go');
  await expect.poll(() => received).toHaveLength(3);
  await expect.poll(() => session.listCommands().catch(({ code }) => code)).toBe('session_unusable');
  await turn.result;
  await expect
    .poll(() => session.transcript.entries.map(({ text, outcome, code }) => text ?? outcome ?? code))
    .toEqual(['Go', 'In', 'completed', 'After', 'session_lost']);
});

test('what follows a turn stands between it and the next, even if all happens within one millisecond', async () => {
  const { session } = await openWire({
    'session/prompt': ({ id }, write) => void setTimeout(() => write([chunk('In '), ending(id), chunk('After ')])),
  });
  const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now());
  onTestFinished(() => clock.mockRestore());
  const { events, until, text } = listen(session);
  session.prompt('One');
  session.prompt('Two', { ifBusy: 'queue' });
  await until('turn.completed', 2);
  await expect.poll(text).toBe('In After In After ');
  const order = events.flatMap(({ type, payload }) => payload.delta ?? (type === 'turn.completed' ? 'end ' : []));
  expect(order.join('')).toBe('In end After In end After ');
});

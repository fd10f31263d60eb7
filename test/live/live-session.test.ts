import { setImmediate as nextTick } from 'node:timers/promises';
import { openSession } from 'acp-host';
import { scriptedAgent } from 'acp-host/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { type Entry, type LiveOptions, LiveSession } from '../../src/live/index.js';
import { deferred } from '../../src/support/deferred.js';
import { temporaryFolder } from '../testing/temporary-folder.js';

// The live session is private, so it comes from the source. It must share its error classes with the built package.
vi.mock('../../src/session/index.js', () => import('acp-host'));

const RESUMES = { agentCapabilities: { sessionCapabilities: { resume: {} } } };

function play(turn) {
  if (turn.text === 'Crash') return turn.crash();
  if (turn.text === 'Ask') return turn.ask({ title: 'a' }).then(turn.say);
  return turn.text === 'Wait' ? turn.hang('until-cancel') : turn.say(turn.text);
}

function start(options: Partial<LiveOptions> = {}, script: object = {}) {
  const agent = scriptedAgent({ initialize: RESUMES, turns: [play], ...script });
  const cwd = temporaryFolder();
  const live = new LiveSession({
    open: ({ permissions, ...rest }) =>
      openSession({ agent: { connect: agent.createConnection }, cwd, permissions: permissions(), ...rest }),
    onError() {},
    ...options,
  });
  onTestFinished(() => live.close());
  const entries: Entry[] = [];
  live.listen((entry) => entries.push(entry));
  const ofType = (type: Entry['type']) => entries.filter((entry) => entry.type === type);
  const sent = (method: string) => agent.received.filter((message) => message.method === method);
  return { live, agent, entries, ofType, sent };
}

test('queued prompts outlive a lost agent, and one that is canceled is never sent', async () => {
  const { live, sent, ofType } = start();
  const prompts = ['Crash', 'Never', 'Next'].map((text) => live.prompt(text));
  expect(live.state).toMatchObject({ running: { text: 'Crash' }, queue: [{ text: 'Never' }, { text: 'Next' }] });
  await live.cancel(prompts[1].id);
  expect(await Promise.all(prompts.map(({ ended }) => ended))).toMatchObject([
    { kind: 'unknown' },
    { kind: 'not_sent' },
    { kind: 'result', result: { text: 'Next' } },
  ]);
  expect([sent('session/prompt').length, sent('session/resume').length]).toEqual([2, 1]);
  expect(ofType('session.closed')).toMatchObject([{ cause: 'lost' }]);
});

test('steering for a queued prompt waits for its turn, and is false if that never comes', async () => {
  const { live, agent, sent } = start(
    {},
    {
      initialize: { _meta: { steering: { supported: true } } },
      handlers: { '_session/steering': () => ({ outcome: 'injected' }) },
    },
  );
  const [first, never, last] = ['Wait', 'Never', 'Wait'].map((text) => live.prompt(text));
  const steered = [live.steer(never.id, 'Lost'), live.steer(last.id, 'Use tabs')];
  await agent.waitFor('session/prompt');
  for (const { id } of [never, first]) await live.cancel(id);
  expect(await Promise.all(steered)).toEqual([false, true]);
  const methods = agent.received.map(({ method }) => method).slice(-2);
  expect([methods, sent('_session/steering').length]).toEqual([['session/prompt', '_session/steering'], 1]);
});

test('the queue is bounded, and closing ends every prompt and every reader', async () => {
  const { live, agent } = start({ log: { maxEntries: 1000, maxBytes: 1e6 } });
  const prompts = Array.from({ length: 33 }, () => live.prompt('Wait'));
  expect(() => live.prompt('More')).toThrow(/32 prompts/);
  await agent.waitFor('session/prompt');
  await live.close();
  const kinds = await Promise.all(prompts.map(async ({ ended }) => (await ended).kind));
  expect(kinds).toEqual(['result', ...Array(32).fill('not_sent')]);
  let last: unknown;
  for await (last of live.read(0));
  expect([last, agent.openConnections]).toMatchObject([{ type: 'session.closed', cause: 'closed' }, 0]);
  expect(() => live.prompt('Late')).toThrow(/closed/);
});

test('an idle session closes, and resumes with the settings that were chosen', async () => {
  const options = ['small', 'large'].map((value) => ({ value, name: value }));
  const catalog = (currentValue: string) => ({
    configOptions: [{ id: 'model', name: 'Model', category: 'model', type: 'select', currentValue, options }],
  });
  const handlers = {
    'session/new': () => ({ sessionId: 'one', ...catalog('small') }),
    'session/resume': () => catalog('small'),
    'session/set_config_option': () => catalog('large'),
  };
  const { live, agent } = start({ idleTimeoutMs: 10 }, { handlers });
  await Promise.all([live.configure({ model: 'large' }), live.prompt('One').ended]);
  await expect.poll(() => agent.openConnections).toBe(0);
  agent.received.length = 0;
  await live.prompt('Two').ended;
  const methods = agent.received.map(({ method }) => method);
  expect(methods).toEqual(['initialize', 'session/resume', 'session/set_config_option', 'session/prompt']);
});

test('a prompt is not sent if its owner cannot store the binding', async () => {
  const { live, sent } = start({ beforePrompt: () => Promise.reject(new Error('Full')) });
  expect(await live.prompt('One').ended).toMatchObject({ kind: 'not_sent', error: { message: 'Full' } });
  expect([sent('session/prompt'), live.binding]).toEqual([[], undefined]);
});

test('a prompt waits for a use of the session, and a use is refused during a turn', async () => {
  const { live, sent } = start();
  await live.open();
  const done = deferred();
  const use = live.use(() => done.promise.then(() => sent('session/prompt').length));
  const { ended } = live.prompt('One');
  await expect(live.use(() => {})).rejects.toMatchObject({ code: 'turn_in_progress' });
  await nextTick().then(done.resolve);
  expect([await use, (await ended).kind]).toEqual([0, 'result']);
});

test('an approval expires, and an answer after that is told that it is late', async () => {
  const { live, ofType } = start({ approvalTimeoutMs: 10 });
  expect(await live.prompt('Ask').ended).toMatchObject({ result: { text: 'denied' } });
  const [{ approvalId, settlement }] = ofType('approval.settled');
  expect([settlement.by, live.answer(approvalId, { approved: true })]).toEqual(['expiry', false]);
});

test('listeners hear the same order, even if one of them answers at once or throws', async () => {
  const { live, entries } = start();
  const last: Entry[] = [];
  live.listen((entry) => {
    if (entry.type === 'approval.asked') live.answer(entry.approval.id, { approved: true });
    throw new Error('Broken');
  });
  live.listen((entry) => last.push(entry));
  expect(await live.prompt('Ask').ended).toMatchObject({ result: { text: 'approved' } });
  expect(last).toEqual(entries);
});

test('a reader that is past the bound on bytes is told what it missed', async () => {
  const flood = { turns: [[{ flood: { chunks: 100, text: 'x'.repeat(100) } }]] };
  const { live } = start({ log: { maxEntries: 1000, maxBytes: 20_000 } }, flood);
  await live.prompt('Go').ended;
  await live.close();
  const read = [];
  for await (const entry of live.read(0)) read.push(entry);
  const [gap, ...kept] = read;
  expect(gap).toEqual({ type: 'gap', seq: kept[0].seq - 1, missed: live.state.seq - kept.length });
  expect(kept.map((entry) => JSON.stringify(entry)).join('').length).toBeLessThanOrEqual(20_000);
});

test.each([1, 2, 3])('clients that act at random see one order, and nothing happens twice (seed %d)', async (seed) => {
  let state = seed;
  const random = (count: number) => {
    state = (state * 48_271) % 2_147_483_647;
    return Math.floor(state / 7) % count;
  };
  const ran: string[] = [];
  async function work(turn) {
    for (const title of [`${turn.text}a`, `${turn.text}b`]) {
      await turn.say(title);
      if ((await turn.ask({ title })) === 'approved') ran.push(title);
    }
    if (turn.text.endsWith('7')) await turn.crash();
  }
  const { live, entries, ofType, sent } = start({ log: { maxEntries: 40, maxBytes: 1e6 } }, { turns: [work] });
  const clients = Array.from({ length: 4 }, (_, index) => ({ name: `${index}`, seen: [], stalledUntil: 0 }));
  const counted: string[] = [];
  let lateAnswers = 0;
  const join = (client) => {
    const leaver = new AbortController();
    const reading = (async () => {
      for await (const entry of live.read(client.seen.at(-1)?.seq ?? 0, leaver.signal)) {
        client.seen.push(entry);
        while (step < client.stalledUntil) await nextTick();
      }
    })();
    client.visit = { leaver, reading };
  };

  const hasGap = () => clients.some(({ seen }) => seen.some(({ type }) => type === 'gap'));
  const hasSeenAllCases = () => ran.length > 0 && lateAnswers > 0 && ofType('session.closed').length > 0 && hasGap();
  let step = 0;
  for (; ofType('prompt.ended').length < 20 || !hasSeenAllCases(); step++) {
    const client = clients[random(clients.length)];
    const action = random(40);
    const { running, queue, approvals } = live.state;
    if (!client.visit) join(client);
    else if (action === 0) client.stalledUntil = step + random(400);
    else if (action === 1 && step >= client.stalledUntil) {
      client.visit.leaver.abort();
      await client.visit.reading;
      client.visit = undefined;
    } else if (action === 2 && running && random(3) === 0)
      void live.cancel([running, ...queue][random(queue.length + 1)].id);
    else if (action < 8 && queue.length < 2) live.prompt(`${step}`, { client: client.name });
    else if (action < 20) {
      const { id } = client.seen.findLast(({ type }) => type === 'approval.asked')?.approval ?? approvals[0] ?? {};
      if (live.answer(id, { approved: random(3) > 0, client: client.name })) counted.push(id);
      else if (id) lateAnswers++;
    }
    await nextTick();
  }
  step = Number.POSITIVE_INFINITY;
  await live.close();
  for (const client of clients) if (!client.visit) join(client);
  await Promise.all(clients.map(({ visit }) => visit.reading));

  expect(entries.map(({ seq }) => seq)).toEqual(entries.map((_, index) => index + 1));
  expect(JSON.parse(JSON.stringify(entries))).toEqual(entries);
  for (const { seen } of clients) {
    const filled = seen.flatMap((each) =>
      each.type === 'gap' ? entries.slice(each.seq - each.missed, each.seq) : each,
    );
    expect(filled).toEqual(entries);
  }
  const titles = new Map(ofType('approval.asked').map(({ approval }) => [approval.id, approval.request.subject.title]));
  const settled = ofType('approval.settled');
  expect(settled.map(({ approvalId }) => approvalId)).toEqual([...titles.keys()]);
  expect(settled.filter(({ settlement }) => settlement.by === 'client').map(({ approvalId }) => approvalId)).toEqual(
    counted,
  );
  const approved = settled
    .filter(({ settlement }) => settlement.approved)
    .map(({ approvalId }) => titles.get(approvalId));
  expect(ran).toEqual(approved.filter((title) => ran.includes(title)));
  const prompts = sent('session/prompt').map(({ params }) => params.prompt[0].text);
  expect(prompts).toEqual(
    ofType('prompt.queued').flatMap(({ prompt }) => (prompts.includes(prompt.text) ? prompt.text : [])),
  );
  const ended = ofType('prompt.ended').map(({ promptId }) => promptId);
  expect(ended.sort()).toEqual(
    ofType('prompt.queued')
      .map(({ prompt }) => prompt.id)
      .sort(),
  );
});

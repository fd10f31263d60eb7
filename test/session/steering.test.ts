import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { chunk, ending, openWire, response } from './wire-agent.js';

const initialize = ({ id }) => [response(id, { protocolVersion: 1, _meta: { steering: { supported: true } } })];

/** An agent whose turns last until `finish`, or a cancel. `heard` has each message that reached its model. */
async function openBusy(handlers: object = {}, options: object = {}) {
  const heard: string[] = [];
  let promptId: unknown;
  let write: (outputs: unknown[]) => void;
  const end = (reason: string) => {
    const id = promptId;
    promptId = undefined;
    return id === undefined ? [] : [chunk('Done'), ending(id, reason)];
  };
  const { session, received } = await openWire(
    {
      initialize(request, writer) {
        write = writer;
        return initialize(request);
      },
      'session/prompt'({ id, params }) {
        if (promptId !== undefined) heard.push('two prompts at once');
        promptId = id;
        heard.push(params.prompt[0].text);
      },
      'session/cancel': () => end('cancelled'),
      '_session/steering'({ id, params }) {
        if (promptId !== undefined) heard.push(params.prompt[0].text);
        return [response(id, { outcome: promptId === undefined ? 'promptRequired' : 'injected' })];
      },
      ...handlers,
    },
    options,
  );
  const hears = (text: string) => expect.poll(() => heard, { interval: 2 }).toContain(text);
  return {
    session,
    received,
    heard,
    hears,
    finish: () => write(end('end_turn')),
    write: (...outputs) => write(outputs),
  };
}

describe('steering', () => {
  test('a message joins the running turn and the transcript, and is refused once the turn is over', async () => {
    const { session, received, heard, finish } = await openBusy({}, { transcript: true });
    const turn = session.prompt('Fix it');
    expect(await turn.steer('Use tabs')).toBe(true);
    finish();
    await turn.result;
    expect(await turn.steer('Too late')).toBe(false);
    expect(heard).toEqual(['Fix it', 'Use tabs']);
    expect(received.at(-1).params._meta).toEqual({ steering: { idleBehavior: 'promptRequired' } });
    expect(session.transcript.entries.map(({ text }) => text)).toEqual(['Fix it', 'Use tabs', 'Done', undefined]);
  });

  test('an agent that does not advertise it is sent nothing', async () => {
    const { session, received } = await openWire({
      'session/prompt': () => [],
      'session/cancel': () => [ending(2, 'cancelled')],
    });
    expect([session.agent.features.steer, await session.prompt('Go').steer('More')]).toEqual([false, false]);
    expect(received.map(({ method }) => method)).not.toContain('_session/steering');
  });

  test.each([
    [{ error: { code: -32601, message: 'No' } }, false],
    [{ error: { code: -32603, message: 'No' } }, 'acp_steer_uncertain'],
    [{ result: { outcome: 'maybe' } }, 'acp_steer_uncertain'],
  ])('the answer %j gives %s', async (answer, expected) => {
    const { session } = await openBusy({ '_session/steering': ({ id }) => [{ jsonrpc: '2.0', id, ...answer }] });
    expect(
      await session
        .prompt('Go')
        .steer('More')
        .catch(({ code }) => code),
    ).toBe(expected);
  });

  test('a turn that the agent begins by itself is canceled, and the session ended', async () => {
    const { session, received } = await openBusy({
      '_session/steering': ({ id }) => [chunk('Done'), ending(2), response(id, { outcome: 'startedNewTurn' })],
    });
    const turn = session.prompt('Go');
    await expect(turn.steer('More')).rejects.toMatchObject({ code: 'acp_steer_uncertain' });
    expect((await turn.result).outcome).toBe('completed');
    expect(received.at(-1).method).toBe('session/cancel');
    await expect(session.prompt('Next').result).rejects.toMatchObject({ code: 'session_unusable' });
  });

  test('the next prompt is never sent while a message is unanswered', async () => {
    const handlers = { '_session/steering': () => [chunk('Done'), ending(2)] };
    const { session, heard } = await openBusy(handlers, { limits: { cancellationTimeoutMs: 50 } });
    const steered = session.prompt('Go').steer('More');
    const next = session.prompt('Next', { ifBusy: 'queue' });
    await expect(steered).rejects.toMatchObject({ code: 'acp_steer_uncertain' });
    await expect(next.result).rejects.toMatchObject({ code: 'session_unusable' });
    expect(heard).toEqual(['Go']);
  });
});

describe('queueing', () => {
  const queue = { ifBusy: 'queue' } as const;

  test('prompts wait in order, a canceled one is skipped, and an interrupt goes first', async () => {
    const { session, heard, hears, finish } = await openBusy();
    const turns = ['a', 'b', 'c', 'd'].map((text) => session.prompt(text, queue));
    expect(() => session.prompt('refused')).toThrow('A turn is still open');
    await turns[2].cancel();
    expect(await turns[2].result).toMatchObject({ outcome: 'canceled', reason: 'not_dispatched' });
    await hears('a');
    turns.push(session.prompt('overtaken', { ifBusy: 'interrupt' }), session.prompt('urgent', { ifBusy: 'interrupt' }));
    for (const text of ['urgent', 'b', 'd']) {
      await hears(text);
      finish();
    }
    const outcomes = (await Promise.all(turns.map(({ result }) => result))).map(({ outcome }) => outcome);
    expect(outcomes).toEqual(['canceled', 'completed', 'canceled', 'completed', 'canceled', 'completed']);
    expect(heard).toEqual(['a', 'urgent', 'b', 'd']);
  });

  test('the queue is bounded, and closing cancels what waits', async () => {
    const { session, heard, hears } = await openBusy();
    const turns = Array.from({ length: 33 }, (_, index) => session.prompt(`${index}`, queue));
    expect(() => session.prompt('more', queue)).toThrow('32 prompts are waiting');
    await hears('0');
    await session.close();
    expect(new Set((await Promise.all(turns.map(({ result }) => result))).map(({ outcome }) => outcome))).toEqual(
      new Set(['canceled']),
    );
    expect(heard).toEqual(['0']);
  });

  test('nothing is sent after an unknown outcome, and listeners hear of both', async () => {
    const { session, heard, hears, write } = await openBusy();
    const codes = [];
    session.subscribe(({ payload }) => payload.code && codes.push(payload.code));
    session.prompt('a');
    const waiting = session.prompt('b', queue);
    await hears('a');
    write('exit');
    await expect(waiting.result).rejects.toMatchObject({ code: 'session_unusable' });
    expect([heard, codes]).toEqual([['a'], ['turn_outcome_unknown', 'prompt_not_sent']]);
  });
});

test('in any schedule of steering, queueing, cancels, endings and a loss, no message is doubled or lost without notice', async () => {
  const action = fc.constantFrom(
    ...'queue queue interrupt steer steer steer cancel finish finish tick tick'.split(' '),
  );
  const step = fc.tuple(fc.oneof({ arbitrary: action, weight: 30 }, fc.constantFrom('die', 'close')), fc.nat());
  const seen = new Set<string>();
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 24, size: 'max' }), async (steps) => {
      const { session, heard, finish, write } = await openBusy();
      const turns = [];
      const fates: [string, Promise<string>][] = [];
      let isAlive = true;
      for (const [index, [name, pick]] of steps.entries()) {
        const text = `${name} ${index}`;
        const turn = turns[pick % turns.length];
        if (name === 'queue' || name === 'interrupt') {
          turns.push(session.prompt(text, { ifBusy: name }));
          const fate = turns.at(-1).result.then(
            ({ reason }) => (reason === 'not_dispatched' ? 'unsent' : 'sent'),
            ({ outcome }) => outcome ?? 'unsent',
          );
          fates.push([text, fate]);
        } else if (name === 'steer' && turn)
          fates.push([
            text,
            turn.steer(text).then(
              (taken) => (taken ? 'sent' : 'unsent'),
              () => 'unknown',
            ),
          ]);
        else if (name === 'cancel') void turn?.cancel();
        else if (name === 'close') await session.close();
        else if (name === 'finish' && isAlive) finish();
        else if (name === 'die' && isAlive) write('exit');
        isAlive &&= name !== 'die';
        if (name === 'tick' || pick % 3 === 0) await new Promise(setImmediate);
      }
      await session.close();

      for (const [text, pending] of fates) {
        const fate = await pending;
        seen.add(`${text.split(' ')[0]} ${fate}`);
        expect({ sent: [1], unsent: [0], unknown: [0, 1] }[fate]).toContain(
          heard.filter((each) => each === text).length,
        );
      }
      const queued = heard.filter((text) => text.startsWith('queue')).map((text) => Number(text.split(' ')[1]));
      expect(queued).toEqual(queued.toSorted((one, other) => one - other));
      expect(heard).not.toContain('two prompts at once');
    }),
    { seed: 20_260_818, numRuns: 400 },
  );
  expect(seen.size).toBe(9);
}, 60_000);

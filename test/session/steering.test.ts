import { describe, expect, test } from 'vitest';
import { checkMessages } from '../faults/messages.js';
import { ONE_PIXEL_PNG } from './helpers.js';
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

  test.each([
    [{ attachments: ['gone.txt'] }, 'attachment_unusable'],
    [{ output: { type: 'objekt' } }, 'invalid_options'],
    [{ images: [ONE_PIXEL_PNG] }, 'input_capability_mismatch'],
  ])('an unusable interrupt is refused at once, and cancels nothing (%#)', async (options, code) => {
    const { session, heard, hears, finish } = await openBusy();
    const open = session.prompt('a');
    await hears('a');
    await expect(session.prompt('bad', { ...options, ifBusy: 'interrupt' }).result).rejects.toMatchObject({ code });
    finish();
    expect([(await open.result).outcome, heard]).toEqual(['completed', ['a']]);
  });

  test('an interrupt that needs checking first still overtakes, and is overtaken, in the order of the calls', async () => {
    const { session, heard, hears } = await openBusy();
    const checked = { output: {}, ifBusy: 'interrupt' } as const;
    const turns = [session.prompt('a')];
    await hears('a');
    turns.push(session.prompt('overtaken', checked));
    session.prompt('urgent', checked);
    await hears('urgent');
    const outcomes = (await Promise.all(turns.map(({ result }) => result))).map(({ outcome }) => outcome);
    expect([...outcomes, ...heard]).toEqual(['canceled', 'canceled', 'a', 'urgent']);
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

  test('an interrupt that is canceled while it is checked leaves the open turn alone', async () => {
    const { session, hears, finish } = await openBusy();
    const first = session.prompt('First');
    await hears('First');
    await session.prompt('Second', { ifBusy: 'interrupt', output: {} }).cancel();
    // This one is checked in the same way, so the check of the other is over when it is refused.
    await expect(session.prompt('Third', { ifBusy: 'queue', output: { type: 'objekt' } }).result).rejects.toThrow();
    finish();
    expect(await first.result).not.toHaveProperty('cancelRequested', true);
  });

  test('an interrupt whose signal has aborted leaves the open turn alone', async () => {
    const { session, hears, finish } = await openBusy();
    const first = session.prompt('First');
    await hears('First');
    const second = await session.prompt('Second', { ifBusy: 'interrupt', signal: AbortSignal.abort() }).result;
    finish();
    expect([second.reason, (await first.result).outcome]).toEqual(['not_dispatched', 'completed']);
  });

  test('a listener that prompts at each ending sends nothing once the session is closing', async () => {
    const { session, hears, heard } = await openBusy();
    let again: Promise<unknown>;
    session.subscribe(({ type }) => {
      if (type === 'turn.completed') again ??= session.prompt('Again').result;
    });
    session.prompt('First');
    await hears('First');
    await session.close();
    await expect(again).rejects.toMatchObject({ code: 'session_closed' });
    expect(heard).toEqual(['First']);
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
  const open = async () => {
    const { heard, write, ...busy } = await openBusy();
    return { ...busy, heard: () => heard, die: () => write('exit'), tick: () => new Promise(setImmediate) };
  };
  expect(await checkMessages(open, 20_260_818, 400)).toHaveLength(9);
}, 60_000);

import { AgentOutcomeUnknownError } from 'acp-host/runtime';
import { describe, expect, test, vi } from 'vitest';
import { decide, openingInput, runTurn, startInstance, startTurn } from '../provider/host';
import { COMPLETED, fakeDriver, openFake, STARTED } from './fake-driver';

const coded = (code) => expect.objectContaining({ code });
const item = (type, status, itemKind = 'assistant_message', itemId = 'item') => [type, { itemId, itemKind, status }];
const LIVE = item('item.started', 'in_progress');
const APPROVALS = {
  requests: {
    approval: { kind: 'supported', modes: [{ persistence: 'once', scopeKinds: ['exact_action'] }] },
    elicitation: { kind: 'unsupported' },
  },
};

function ask(requestId, persistence = 'once', kind = 'exact_action') {
  const options = [{ optionId: 'yes', label: 'Yes', decision: 'approved', persistence, scope: { kind } }];
  const subject = { kind: 'tool', title: 'Do it', itemId: 'item' };
  return ['request.opened', { request: { requestKind: 'approval', requestId, prompt: 'May I?', subject, options } }];
}

describe("a provider's output", () => {
  test.each([
    ['must come first', [LIVE]],
    ['must come first, and once', [STARTED, STARTED]],
    ['names another turn', [STARTED, [...COMPLETED, { turnId: 'other' }]]],
    ['payload.outcome', [STARTED, ['turn.completed', { outcome: 'fine' }]]],
    ['without turn.completed', [STARTED]],
    ['started twice', [STARTED, LIVE, LIVE]],
    ['changed its kind', [STARTED, LIVE, item('item.updated', 'in_progress', 'reasoning')]],
    ['back to pending', [STARTED, LIVE, item('item.updated', 'pending')]],
    ['finished item changed', [STARTED, item('item.completed', 'completed'), item('item.updated', 'failed')]],
    ['plans are not among', [STARTED, ['turn.plan.updated', { steps: [] }]]],
    ['no live item', [STARTED, ask('1')]],
    ['two requests are pending', [STARTED, LIVE, ask('1'), ask('2')]],
    ['beyond its capabilities', [STARTED, LIVE, ask('1', 'session')]],
    ['beyond its capabilities', [STARTED, LIVE, ask('1', 'once', 'tool')]],
    ['used twice', [STARTED, LIVE, ask('1'), ['request.unavailable', { requestId: '1', reason: 'expired' }], ask('1')]],
    ['never opened', [STARTED, ['turn.state_changed', { state: 'waiting_for_request', requestId: '1' }]]],
  ])('that breaks "%s" leaves the outcome unknown and the session unusable', async (rule, events) => {
    const session = await openFake({ events, capabilities: APPROVALS });
    const { error, completion } = await runTurn(session);
    expect(error).toBeInstanceOf(AgentOutcomeUnknownError);
    expect(error).toMatchObject({ code: 'invalid_output', message: expect.stringContaining(rule) });
    expect(completion).toBeUndefined();
    expect(() => startTurn(session)).toThrow(coded('session_unusable'));
  });

  test('ends at turn.completed, whatever follows', async () => {
    const { events, error } = await runTurn(await openFake({ events: [STARTED, COMPLETED, LIVE] }));
    expect([events.length, error]).toEqual([2, undefined]);
  });

  test('is not remembered without bound', async () => {
    const finished = (index) => item('item.completed', 'completed', 'reasoning', `item:${index}`);
    const many = Array.from({ length: 8200 }, (_, index) => finished(index));
    const { events, error } = await runTurn(
      await openFake({ events: [STARTED, ...many, finished(0), finished(8000)] }),
    );
    expect(events.at(-1).payload.itemId).toBe('item:0');
    expect(error.code).toBe('invalid_output');
  });

  test('that fails before the turn starts is a plain error, and after it an unknown outcome', async () => {
    const offline = new Error('Offline');
    const early = await openFake({ events: [offline] });
    expect([(await runTurn(early)).error, (await runTurn(early)).error]).toEqual([offline, offline]);
    const { error } = await runTurn(await openFake({ events: [STARTED, offline] }));
    expect(error).toMatchObject({ outcome: 'unknown', code: 'provider_failed', cause: offline });
  });
});

describe('receipts', () => {
  async function answerTwice(resolveRequest) {
    const events = [STARTED, LIVE, ask('1'), COMPLETED];
    const session = await openFake({ events, capabilities: APPROVALS, turn: { resolveRequest } });
    const results = [];
    await runTurn(session, async ({ payload: { request } }, execution) => {
      const answer = () => decide(execution, request, 'approved').catch((error) => error);
      if (request) results.push(await answer(), await answer());
    });
    return { session, results };
  }
  const UNAVAILABLE = { status: 'rejected', requestState: 'unavailable' };

  test('only a rejection that leaves the request pending allows another answer', async () => {
    const receipts = [{ status: 'rejected', requestState: 'pending' }, { status: 'delivered' }];
    const queue = [...receipts];
    expect((await answerTwice(async () => queue.shift())).results).toEqual(receipts);
  });

  test('an uncertain answer is never sent again, and ends the use of the session', async () => {
    const resolveRequest = vi.fn(async () => ({ status: 'delivery_uncertain' }));
    const { session, results } = await answerTwice(resolveRequest);
    expect(results).toMatchObject([{ status: 'delivery_uncertain' }, UNAVAILABLE]);
    expect(resolveRequest).toHaveBeenCalledOnce();
    expect(() => startTurn(session)).toThrow(coded('session_unusable'));
  });

  test('a failure after the provider began to deliver is not retried either', async () => {
    const { results } = await answerTwice(async ({ onProviderExecutionStarted }) => {
      onProviderExecutionStarted();
      throw new Error('Reset');
    });
    expect(results).toMatchObject([{ code: 'operation_unconfirmed', providerExecution: 'started' }, UNAVAILABLE]);
  });
});

describe('sessions', () => {
  test.each([
    ['another binding than it announced', { binding: { conversationId: 'other' } }],
    ['a port that was not advertised', { interruption: { kind: 'supported' } }],
  ])('one with %s is closed and refused', async (_what, fault) => {
    const close = vi.fn();
    await expect(openFake({ session: { ...fault, close } })).rejects.toEqual(coded('invalid_session'));
    expect(close).toHaveBeenCalledExactlyOnceWith({ reason: 'contract_rejected' });
  });

  test.each([
    ['invalid_value', { workingDirectory: 'project' }],
    ['invalid_value', { workingDirectory: '/project/../etc' }],
    ['invalid_options', { onBindingCreated: undefined }],
    [
      'configuration_mismatch',
      { configuration: { kind: 'selected', revision: '1', catalogRevision: 1, selections: [] } },
    ],
  ])('%s refuses the opening %j', async (code, fault) => {
    const { instance } = await startInstance(fakeDriver());
    await expect(instance.adapter.createSession(openingInput(instance, fault))).rejects.toEqual(coded(code));
  });

  test.each([
    ['invalid_value', { parts: [] }],
    ['invalid_value', { deadlineAt: 'soon' }],
    ['input_capability_mismatch', { interactionMode: 'plan' }],
    ['input_capability_mismatch', { parts: [{ type: 'content_reference' }] }],
  ])('%s refuses the turn %j, and the session goes on', async (code, fault) => {
    const session = await openFake();
    expect(() => startTurn(session, fault)).toThrow(coded(code));
    expect((await runTurn(session)).completion.outcome).toBe('completed');
  });

  test('a session has one turn, a turn one consumer, and a consumer one pull at a time', async () => {
    const session = await openFake();
    const execution = startTurn(session);
    const outputs = execution.outputs[Symbol.asyncIterator]();
    expect(() => startTurn(session)).toThrow(coded('concurrent_turn'));
    expect(() => execution.outputs[Symbol.asyncIterator]()).toThrow(coded('concurrent_turn'));
    const [first, second] = await Promise.allSettled([outputs.next(), outputs.next()]);
    expect([first.value.value.event.type, second.reason.code]).toEqual(['turn.started', 'concurrent_turn']);
    await session.close();
    expect(() => startTurn(session)).toThrow(coded('session_closed'));
  });
});

// Any interleaving of what an agent and a host can do to one turn, and what must hold after each of them.
import assert from 'node:assert/strict';
import { parseAgentEvent } from 'acp-host/protocol';
import { AgentOutcomeUnknownError } from 'acp-host/runtime';
import fc from 'fast-check';
import { vi } from 'vitest';
import { decide, startTurn } from '../provider/host';
import { openWireUnowned, wireAgent } from '../provider/wire-agent';
import { chunk, permission, tick, update } from '../transport/peer';

const WEIGHTS = {
  ...{ say: 8, tool: 6, ask: 8, withdraw: 3, respond: 1, fail: 1, die: 1, babble: 1, take: 5 },
  ...{ pull: 16, read: 4, answer: 10, abort: 1, interrupt: 1, leave: 1, close: 1, dispose: 1, steer: 4 },
  ...{ yield: 6, tick: 6, wait: 2 },
};
const OUTCOMES = { end_turn: ['completed'], cancelled: ['canceled', 'expired'], error: ['failed'] };
const STEERS = { initialize: { _meta: { steering: { supported: true } } } };
const UNKNOWN_CODES = [
  'acp_provider_peer_closed',
  'acp_cancel_uncertain',
  'acp_session_queue_full',
  'acp_malformed_message',
  'acp_steer_uncertain',
];

const action = fc.oneof(...Object.entries(WEIGHTS).map(([name, weight]) => ({ arbitrary: fc.constant(name), weight })));
const schedules = fc.record({
  // Most schedules begin with the pull that sends the prompt; the rest cover what can happen before it.
  started: fc.nat(9).map((roll) => roll > 0),
  onCancel: fc.constantFrom('cancelled', 'end_turn', 'ignore', 'die'),
  maxQueuedMessages: fc.constantFrom(4, 8, 128),
  steps: fc.array(fc.tuple(action, fc.nat(11)), { maxLength: 60, size: 'max' }),
});

/** Runs seeded schedules on a fake clock, and counts how they ended. */
export async function checkSchedules(seed, numRuns, examples = []) {
  const endings = {};
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  try {
    const property = fc.asyncProperty(schedules, async (schedule) => {
      vi.clearAllTimers();
      const ending = await runSchedule(schedule);
      endings[ending] = (endings[ending] ?? 0) + 1;
    });
    await fc.assert(property, { seed, numRuns, examples: examples.map((schedule) => [schedule]) });
  } finally {
    vi.useRealTimers();
  }
  return endings;
}

async function runSchedule({ started, onCancel, maxQueuedMessages, steps }) {
  const agent = playAgent(onCancel);
  const limits = { maxQueuedMessages, promptTimeoutMs: 3000, cancellationTimeoutMs: 1000 };
  const host = playHost(await openWireUnowned({ limits }, agent.wire));
  const clock = { yield: async () => {}, tick, wait: (n) => vi.advanceTimersByTimeAsync(n * 300) };
  const actions = { ...agent.actions, ...host.actions };

  if (started) actions.pull();
  for (const [name, n] of steps) {
    if (name in clock) await clock[name](n);
    else actions[name](n);
  }
  actions.read();
  await tick();
  actions.respond(0);
  await host.settled();
  actions.dispose();
  await host.settled();

  assert.equal(agent.wire.releases, 1, 'the lease is released once');
  assert.equal(vi.getTimerCount(), 0, 'no timer is left');
  checkAnswers(agent, host);
  checkSteering(agent, host);
  return checkEnding(agent, host);
}

function playAgent(onCancel) {
  const wire = wireAgent(({ method }) => {
    if (method !== 'session/cancel') return;
    if (onCancel === 'die') wire.die();
    else if (onCancel !== 'ignore') end(onCancel);
  }, STEERS);
  const agent = { wire, said: '', asked: 0, answered: undefined, steered: [] };
  const inTurn = () => wire.sent('session/prompt').length > 0 && !agent.answered && wire.streams.stdout.writable;
  function end(how) {
    if (!inTurn()) return;
    agent.answered = how;
    const { id, result } = wire.ending(how);
    wire.send(how === 'error' ? { id, error: { code: -32603, message: 'No.' } } : { id, result });
  }
  const statuses = ['pending', 'in_progress', 'completed', 'failed'];
  const actions = {
    say(n) {
      if (inTurn()) agent.said += `${n} `;
      wire.send(chunk(`${n} `));
    },
    tool: (n) =>
      wire.send(update({ sessionUpdate: 'tool_call_update', toolCallId: `tool-${n % 3}`, status: statuses[n % 4] })),
    ask: (n) => wire.send(permission(agent.asked++, { toolCallId: `tool-${n % 3}` })),
    withdraw: (n) => wire.send({ method: '$/cancel_request', params: { requestId: n % (agent.asked + 1) } }),
    respond: (n) => end(n % 4 === 3 ? 'cancelled' : 'end_turn'),
    fail: () => end('error'),
    take() {
      const request = wire.sent('_session/steering')[agent.steered.length];
      if (!request || !wire.streams.stdout.writable) return;
      agent.steered.push(inTurn());
      wire.send({ id: request.id, result: { outcome: inTurn() ? 'injected' : 'promptRequired' } });
    },
    die: wire.die,
    babble: () => wire.write('{"jsonrpc":\n'),
  };
  return Object.assign(agent, { actions });
}

function playHost({ instance, session }) {
  const controller = new AbortController();
  const execution = startTurn(session, { signal: controller.signal });
  const outputs = execution.outputs[Symbol.asyncIterator]();
  const host = { events: [], errors: [], cleanupErrors: [], delivered: [], steered: [], left: false };
  let pending = 0;
  let reader = 'idle';
  let readsOn = false;

  function track(promise, errors = []) {
    pending++;
    promise.catch((error) => errors.push(error)).finally(() => pending--);
  }
  async function pull() {
    if (reader !== 'idle') return;
    reader = 'pulling';
    do {
      const { done, value } = await outputs.next().catch((error) => {
        host.errors.push(error);
        return { done: host.errors.length > 1 };
      });
      if (value) host.events.push(value.event);
      if (done) reader = 'done';
    } while (readsOn && reader === 'pulling');
    if (reader === 'pulling') reader = 'idle';
  }
  async function answer(n) {
    const seen = host.events.filter(({ type }) => type === 'request.opened');
    const request = seen.at(n > 8 ? 0 : -1)?.payload.request;
    const decision = n % 2 ? 'approved' : 'denied';
    if (request && (await decide(execution, request, decision)).status === 'delivered')
      host.delivered.push(`${request.subject.title} ${n % 2 ? 'allow' : 'reject'}`);
  }
  const actions = {
    pull: () => track(pull()),
    read() {
      readsOn = true;
      track(pull());
    },
    answer: (n) => track(answer(n), host.cleanupErrors),
    steer() {
      const index = host.steered.push('unknown') - 1;
      track(execution.steer(`${index}`).then((taken) => host.steered.splice(index, 1, taken)));
    },
    abort: () => controller.abort(),
    interrupt: (n) =>
      track(session.interruption.interruptTurn({ turnId: execution.turnId, reason: n % 2 ? 'timeout' : 'other' })),
    leave() {
      host.left = true;
      track(outputs.return());
    },
    close: () => track(session.close(), host.cleanupErrors),
    dispose: () => track(instance.dispose(), host.cleanupErrors),
  };
  async function settled() {
    await tick();
    for (let seconds = 0; pending > 0; seconds++) {
      assert(seconds < 10, 'every call settles within the deadlines');
      await vi.advanceTimersByTimeAsync(1000);
      await tick();
    }
    assert.deepEqual(host.cleanupErrors, []);
  }
  return Object.assign(host, { actions, settled });
}

function checkAnswers({ wire }, { delivered }) {
  const answers = wire.received.filter(({ method }) => method === undefined);
  assert.equal(new Set(answers.map(({ id }) => id)).size, answers.length, 'a request has at most one answer');
  assert.equal(new Set(delivered.map((each) => each.split(' ')[1])).size, delivered.length, 'and is delivered once');
  for (const { id, result } of answers) {
    const optionId = result?.outcome.optionId;
    assert(!optionId || delivered.includes(`Action ${id} ${optionId}`), 'only the host selects an option');
  }
}

function checkSteering({ wire, steered: answers }, { steered }) {
  const sent = wire.sent('_session/steering').map(({ params }) => Number(params.prompt[0].text));
  assert.equal(new Set(sent).size, sent.length, 'a steering message is sent at most once');
  for (const [index, taken] of steered.entries()) {
    const truth = sent.includes(index) ? answers[sent.indexOf(index)] : false;
    assert(taken === truth || (taken === 'unknown' && sent.includes(index)), 'only the agent says that it took one');
  }
}

function checkEnding({ wire, said, answered }, { events, errors, left }) {
  const prompts = wire.sent('session/prompt').length;
  const completions = events.filter(({ type }) => type === 'turn.completed');
  const payloads = events.map((event) => parseAgentEvent(event).payload);
  const text = payloads.flatMap(({ streamKind, delta }) => (streamKind === 'assistant_text' ? delta : [])).join('');
  const endings = completions.length + errors.length;
  assert(prompts <= 1, 'a prompt is sent at most once');
  assert(wire.sent('session/cancel').length <= prompts, 'a cancel is sent at most once, and only after a prompt');
  assert(said.startsWith(text), 'text keeps its order, and nothing from outside the turn joins it');
  assert(endings === 1 || (left && endings === 0), 'a turn has exactly one ending');
  if (endings === 0) return 'left';

  if (errors.length > 0) {
    assert.equal(errors[0] instanceof AgentOutcomeUnknownError, prompts === 1, 'only a sent prompt is in doubt');
    assert(prompts === 0 || UNKNOWN_CODES.includes(errors[0].code), errors[0]);
    return prompts === 0 ? 'refused' : errors[0].code;
  }
  const { outcome, reason } = events.at(-1).payload;
  if (prompts === 0) assert.equal(reason, 'not_dispatched');
  else {
    assert(OUTCOMES[answered]?.includes(outcome), 'the outcome is the one that the agent gave');
    assert.equal(text, said, 'a confirmed turn loses no text');
  }
  return outcome;
}

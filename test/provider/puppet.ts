// Lets a test play the agent's part by hand, and lend leases whose fate it decides.
import { EventEmitter, on, once } from 'node:events';
import { vi } from 'vitest';
import { openScripted, runTurn } from './host.js';

export const INVALID_PARAMS = { code: -32602 };
export const INTERNAL = { code: -32603 };

/** A promise that the test settles. */
export function later() {
  let settle = {};
  const promise = new Promise((resolve, reject) => {
    settle = { resolve, reject };
  });
  return { promise, ...settle };
}

/** A callback that answers only when the test says so. `called` resolves with its first request. */
export function slowCallback() {
  const [request, answer] = [later(), later()];
  const callback = vi.fn((given) => {
    request.resolve(given);
    return answer.promise;
  });
  return Object.assign(callback, { called: request.promise, answer: answer.resolve });
}

/** A `release` that fails `failures` times and then works. `called` resolves at its first call. */
export function releaseAfter(failures = 0) {
  const first = later();
  const release = vi.fn(async () => {
    first.resolve();
    if (release.mock.calls.length <= failures) throw new Error('Still in use');
  });
  return Object.assign(release, { called: first.promise });
}

export const aborted = (signal) => signal.aborted || once(signal, 'abort');
export const methodsOf = (agent) => agent.received.flatMap(({ method }) => method ?? []);
export const warningsOf = ({ payloads }) => payloads('runtime.warning').map(({ code }) => code);

/** Opens a session whose turns wait for the test. `beginTurn()` starts one, and the first has begun. */
export async function openPuppet(options = {}, script = {}) {
  const prompts = new EventEmitter();
  const play = (turn) => Promise.race([turn.hang(), new Promise((end) => prompts.emit('turn', turn, end))]);
  const opened = await openScripted({ ...script, turns: [play] }, options);

  async function beginTurn(session = opened.session) {
    const [events, cancel] = [new EventEmitter(), new AbortController()];
    const requests = on(events, 'request.opened');
    const prompted = once(prompts, 'turn');
    const result = runTurn(session, ({ type, payload }, execution) => events.emit(type, payload.request, execution), {
      signal: cancel.signal,
    });
    const [turn, end] = await prompted;
    const endingBy = (act) => () => {
      act();
      return result;
    };
    return {
      turn,
      result,
      endTurn: endingBy(end),
      cancelTurn: endingBy(() => cancel.abort()),
      async nextRequest() {
        const [request, execution] = (await requests.next()).value;
        const { requestKind, requestId } = request;
        const resolve = (how) => execution.resolveRequest({ resolution: { requestKind, requestId, ...how } });
        return {
          request,
          answer: (...answers) => resolve({ disposition: 'answered', answers }),
          cancel: () => resolve({ disposition: 'canceled' }),
        };
      },
    };
  }
  return { ...opened, beginTurn, ...(await beginTurn()) };
}

/** A `session/update` for `raw`, which can put it in one write with a response. */
export const updateMessage = (sessionId, update) => ({ method: 'session/update', params: { sessionId, update } });

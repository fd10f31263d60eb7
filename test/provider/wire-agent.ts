// An agent that opens a session by itself and leaves the turn to the test, frame by frame.
import { createAcpProviderDriver } from 'acp-host/provider';
import { onTestFinished, vi } from 'vitest';
import { createPeer } from '../transport/peer';
import { instanceId, openingInput, providerKey, startInstance } from './host';

const OPENING = { initialize: { protocolVersion: 1 }, 'session/new': { sessionId: 's' } };

export function wireAgent(onMessage = (_message) => {}, extras = {}) {
  const peer = createPeer((message) => {
    if (message.method in OPENING)
      peer.send({ id: message.id, result: { ...OPENING[message.method], ...extras[message.method] } });
    else onMessage(message);
  });
  let exit: (status: object) => void;
  const exited = new Promise((resolve) => {
    exit = resolve;
  });
  const agent = {
    ...peer,
    releases: 0,
    lease: { ownership: 'owned', ...peer.streams, exited, release: () => void agent.releases++ },
    sent: (method) => peer.received.filter((message) => message.method === method),
    /** The response to the latest prompt. */
    ending: (stopReason = 'end_turn') => ({ id: agent.sent('session/prompt').at(-1).id, result: { stopReason } }),
    die() {
      peer.streams.stdout.end();
      peer.streams.stderr.end();
      exit({ exitCode: 1 });
    },
  };
  return agent;
}

export async function openWire(options = {}, agent = wireAgent()) {
  const driver = createAcpProviderDriver({ providerKey, createConnection: () => agent.lease, ...options });
  const { instance } = await startInstance(driver);
  return { agent, instance, session: await instance.adapter.createSession(openingInput(instance)) };
}

/** For a test that opens thousands, and so disposes of each itself. */
export async function openWireUnowned(options, agent) {
  const driver = createAcpProviderDriver({ providerKey, createConnection: () => agent.lease, ...options });
  const instance = await driver.materialize({ providerKey, instanceId, driverConfiguration: {} });
  return { instance, session: await instance.adapter.createSession(openingInput(instance)) };
}

/** Pulls a turn by hand. `rest` is the same turn, for `readTurn` to finish. */
export function byHand(execution) {
  const outputs = execution.outputs[Symbol.asyncIterator]();
  const next = async () => (await outputs.next()).value.event;
  return {
    outputs,
    next,
    async until(type) {
      for (;;) {
        const event = await next();
        if (event.type === type) return event.payload;
      }
    },
    rest: { ...execution, outputs: { [Symbol.asyncIterator]: () => outputs } },
  };
}

/** Fakes the timers until the test ends. Streams in memory go on working. */
export function useFakeClock() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
}

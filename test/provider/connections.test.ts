import { createAcpProviderDriver } from 'acp-host/provider';
import { isAgentProviderSessionCleanupErrorFor } from 'acp-host/runtime';
import { runAgentProviderConformance, scriptedAgent } from 'acp-host/testing';
import { describe, expect, test, vi } from 'vitest';
import { createPeer, listenersOn, tick } from '../transport/peer';
import { instanceId, openingInput, openScripted, providerKey, runTurn, startInstance, startScripted } from './host';
import { openWire, useFakeClock, wireAgent } from './wire-agent';

const materialize = (createConnection, options = {}, driverConfiguration = {}) =>
  createAcpProviderDriver({ providerKey, createConnection, ...options }).materialize({
    providerKey,
    instanceId,
    driverConfiguration,
  });
const open = (instance) => instance.adapter.createSession(openingInput(instance));
const failureOf = (promise) => promise.then(expect.unreachable, (error) => error);

test('the ACP driver passes every conformance check', async () => {
  const play = {
    ask: (turn) => turn.ask({ title: 'Edit' }),
    hang: (turn) => turn.hang(),
    say: (turn) => turn.say('Hi'),
  };
  const { createConnection } = scriptedAgent({
    initialize: { agentCapabilities: { sessionCapabilities: { resume: {} } } },
    turns: [(turn) => play[turn.text](turn)],
  });
  const report = await runAgentProviderConformance({
    driver: createAcpProviderDriver({ providerKey, createConnection }),
    workingDirectory: '/project',
    prompts: { complete: 'say', cancel: 'hang', approval: 'ask' },
  });
  expect(report).toEqual({ passed: expect.arrayContaining(['approval', 'cancel', 'resume']), skipped: [] });
});

test('the first connection is made at once and serves the first session; each later one gets its own', async () => {
  const { agent, instance, registry } = await startScripted([]);
  expect(await instance.checkReadiness()).toMatchObject({ status: 'ready', version: '1.0.0' });
  expect(Object.isFrozen(instance.capabilities.input)).toBe(true);
  expect(agent.received).toMatchObject([
    { params: { clientCapabilities: { fs: { readTextFile: false, writeTextFile: false }, terminal: false } } },
  ]);
  const first = await open(instance);
  expect(agent.openConnections).toBe(1);
  await open(instance);
  expect(agent.openConnections).toBe(2);
  await first.close();
  expect(agent.openConnections).toBe(1);
  await registry.dispose();
  expect(agent.openConnections).toBe(0);
});

test('a later connection that promises something else is refused and released', async () => {
  const agents = [scriptedAgent(), scriptedAgent({ initialize: { agentCapabilities: { loadSession: true } } })];
  let made = 0;
  const { instance } = await startScripted([], { createConnection: () => agents[made++].createConnection() });
  await open(instance);
  await expect(open(instance)).rejects.toMatchObject({ code: 'acp_provider_negotiation_changed' });
  expect(agents.map(({ openConnections }) => openConnections)).toEqual([1, 0]);
});

test('an idle connection that has died is replaced', async () => {
  const agents = [wireAgent(), wireAgent()];
  let made = 0;
  const { instance } = await startScripted([], { createConnection: () => agents[made++].lease });
  agents[0].die();
  await tick();
  await open(instance);
  expect(agents.map(({ releases }) => releases)).toEqual([1, 0]);
});

test('closing tells an agent that can close sessions', async () => {
  const { agent, session } = await openScripted({
    initialize: { agentCapabilities: { sessionCapabilities: { close: {} } } },
  });
  await session.close();
  expect(agent.received.at(-1)).toMatchObject({ method: 'session/close', params: { sessionId: 'session-1' } });
});

describe('leases', () => {
  test('borrowed streams are left open and without listeners, even after a loss', async () => {
    useFakeClock();
    const agent = wireAgent();
    agent.lease = { ownership: 'borrowed', ...agent.streams, exited: new Promise(() => {}) };
    const before = listenersOn(agent.streams);
    const { session } = await openWire({}, agent);
    agent.streams.stdout.end();
    await tick();
    await vi.runAllTimersAsync();
    await session.close();
    const { stdin, stderr } = agent.streams;
    expect(listenersOn({ stdin, stderr })).toEqual([before[0], before[2]]);
    expect([stdin.writable, stderr.readable]).toEqual([true, true]);
  });

  test('closes share one release, a failed one is retried, and a successful one is not', async () => {
    const agent = wireAgent();
    agent.lease.release = vi.fn().mockRejectedValueOnce(new Error('Busy'));
    const { session, instance } = await openWire({}, agent);
    const results = await Promise.allSettled([session.close(), session.close()]);
    expect(results.map(({ reason }) => reason.message)).toEqual(['Busy', 'Busy']);
    await session.close();
    await instance.dispose();
    expect(agent.lease.release).toHaveBeenCalledTimes(2);
  });

  test('a release that hangs fails the close in time, and is awaited again rather than repeated', async () => {
    const agent = wireAgent();
    let finish: () => void;
    agent.lease.release = vi.fn(
      () =>
        new Promise<void>((resolve) => {
          finish = resolve;
        }),
    );
    const { session } = await openWire({ limits: { hostOperationTimeoutMs: 10 } }, agent);
    await expect(session.close()).rejects.toMatchObject({ code: 'acp_host_operation_timeout' });
    finish();
    await session.close();
    expect(agent.lease.release).toHaveBeenCalledOnce();
  });

  test('an opening whose connection cannot be released gives a receipt', async () => {
    const agent = wireAgent();
    agent.lease.release = vi.fn().mockRejectedValueOnce(new Error('Busy'));
    const { instance } = await startScripted([], { createConnection: () => agent.lease });
    const input = openingInput(instance, { onBindingCreated: () => Promise.reject(new Error('Disk full')) });
    const receipt = await failureOf(instance.adapter.createSession(input));
    expect(isAgentProviderSessionCleanupErrorFor(receipt, input)).toBe(true);
    await receipt.retryCleanup();
    expect(agent.lease.release).toHaveBeenCalledTimes(2);
  });

  test('the same streams twice are refused, without harm to their first user', async () => {
    const { agent, instance } = await openWire();
    await expect(open(instance)).rejects.toMatchObject({ code: 'acp_provider_stream_reused' });
    expect(agent.releases).toBe(0);
  });

  test('a lease without streams is refused and released', async () => {
    const release = vi.fn();
    const error = await failureOf(materialize(() => ({ ownership: 'owned', release })));
    expect(error.code).toBe('acp_provider_invalid_lease');
    expect(release).toHaveBeenCalledOnce();
  });
});

describe('initialization', () => {
  test.each([
    ['the factory and the answer together', 600],
    ['a factory that ignores its signal, whose late lease is released', 1500],
  ])('one deadline covers %s', async (_what, factoryMs) => {
    useFakeClock();
    const lease = { ownership: 'owned', ...createPeer().streams, release: vi.fn() };
    const factory = () => new Promise((resolve) => setTimeout(resolve, factoryMs, lease));
    const failure = failureOf(materialize(factory, { limits: { initializationTimeoutMs: 1000 } }));
    await vi.advanceTimersByTimeAsync(1000);
    expect((await failure).code).toBe('acp_provider_initialization_timeout');
    await vi.advanceTimersByTimeAsync(500);
    expect(lease.release).toHaveBeenCalledOnce();
    expect(vi.getTimerCount()).toBe(0);
  });

  test.each([
    ['acp_provider_version_unsupported', { initialize: { protocolVersion: 99 } }],
    ['acp_provider_initialization_failed', { handlers: { initialize: [{ fail: { message: 'secret' } }] } }],
    ['acp_malformed_message', { handlers: { initialize: [{ raw: 'Loading plugins\n' }] } }],
  ])('%s fails the start and releases the connection', async (code, script) => {
    const agent = scriptedAgent(script);
    const error = await failureOf(materialize(agent.createConnection));
    expect(error).toMatchObject({ code, message: expect.not.stringContaining('secret') });
    expect(agent.openConnections).toBe(0);
  });

  test('log lines before the answer are quoted when strict, and reported when lenient', async () => {
    const script = { handlers: { initialize: [{ raw: 'Loading plugins\n' }] } };
    await expect(startScripted(script)).rejects.toThrow(/"Loading plugins".*parsing: 'lenient'/);
    const { session } = await openScripted(script, { parsing: 'lenient' });
    const { value } = await session.activity.watchActivity()[Symbol.asyncIterator]().next();
    expect(value).toMatchObject({ type: 'runtime.warning', payload: { code: 'output_skipped' } });
  });
});

describe('options', () => {
  test.each([
    { providerKey: 'Not A Key' },
    { createConnection: undefined },
    { unknownExtensionPolicy: null },
    { parsing: 'loose' },
    { timeout: 1 },
    { limits: { maxQueued: 8 } },
    { limits: { maxQueuedMessages: 3 } },
    { limits: { maxQueuedMessages: 4, maxPendingRequests: 3 } },
    { limits: { cancellationTimeoutMs: 1e9 } },
  ])('%j is a TypeError before any connection', (fault) => {
    expect(() => materialize(expect.unreachable, fault)).toThrow(
      expect.objectContaining({ name: 'TypeError', code: 'invalid_options' }),
    );
  });

  test('a stored definition cannot configure the driver', async () => {
    const error = await failureOf(materialize(expect.unreachable, {}, { executable: '/bin/other' }));
    expect(error.code).toBe('invalid_instance_configuration');
  });

  test('the policy for unknown extensions is captured when the driver is made', async () => {
    const { createConnection } = scriptedAgent([{ notify: '_x/note' }]);
    const options = { providerKey, createConnection, unknownExtensionPolicy: 'reject' };
    const driver = createAcpProviderDriver(options);
    options.unknownExtensionPolicy = 'standard';
    const { instance } = await startInstance(driver);
    expect((await runTurn(await open(instance))).error.code).toBe('acp_unknown_method');
  });
});

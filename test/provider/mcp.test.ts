import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { startDelegationMcpBridge } from 'acp-host/orchestration/mcp';
import { createAcpProviderDriver } from 'acp-host/provider';
import { isAgentProviderSessionCleanupErrorFor } from 'acp-host/runtime';
import { scriptedAgent } from 'acp-host/testing';
import { describe, expect, test, vi } from 'vitest';
import { instanceId, openingInput, openScripted, providerKey, runTurn, startInstance, startScripted } from './host.js';
import { methodsOf, releaseAfter, slowCallback } from './puppet.js';

const initialize = {
  agentCapabilities: { mcpCapabilities: { http: true }, sessionCapabilities: { resume: {} } },
  authMethods: [{ id: 'web', name: 'Web' }],
};
const stdio = (name) => ({ name, command: '/opt/search', args: [], env: [] });
const remote = (name, type = 'http', headers = []) => ({ type, name, url: 'https://tools.invalid/mcp', headers });
const many = (count) => Array.from({ length: count }, (_, index) => stdio(`server-${index}`));
const heavy = (name, kib) => remote(name, 'http', [{ name: 'x-key', value: 'k'.repeat(kib * 1024) }]);
const leaseOf = (failures = 0, mcpServers = [remote('host')]) => ({ mcpServers, release: releaseAfter(failures) });

const newBinding = (release = releaseAfter()) => ({
  bindingId: 'binding',
  tools: [{ name: 'echo', description: 'Echoes.', inputSchema: { type: 'object', required: ['word'] } }],
  invoke: async (call) => ({ kind: 'success', value: call.arguments.word }),
  release,
});
const bound = (instance, overrides = {}) => openingInput(instance, { hostBinding: newBinding(), ...overrides });
const startBound = (create, options = {}, script = {}) =>
  startScripted({ initialize, ...script }, { sessionMcpBinding: { transport: 'http', create }, ...options });
const failureOf = (instance, input) => instance.adapter.createSession(input).catch((thrown) => thrown);

describe('static servers', () => {
  test('are sent as they were when the driver was made, with their lists filled in', async () => {
    const mcpServers = [{ name: 'search', command: '/opt/search' }, remote('docs')];
    const { agent, instance } = await startScripted({ initialize }, { mcpServers });
    mcpServers[0].command = '/opt/other';
    await instance.adapter.createSession(openingInput(instance));

    expect((await agent.waitFor('session/new')).params.mcpServers).toEqual([stdio('search'), remote('docs')]);
  });

  test.each([
    ['http', {}],
    ['sse', { initialize }],
  ])('cannot use %s unless the agent advertises it', async (type, script) => {
    await expect(openScripted(script, { mcpServers: [remote('docs', type)] })).rejects.toMatchObject({
      code: 'acp_mcp_transport_unsupported',
    });
  });

  test.each([
    ['At most 32', many(33)],
    ['512 KiB', [heavy('docs', 512)]],
    ['one name', [stdio('docs'), remote('docs')]],
    ['line break', [remote('docs', 'http', [{ name: 'a', value: 'b\r\nc: d' }])]],
    ['url', [{ ...remote('docs'), url: 'file:///project' }]],
  ])('are refused by the constructor: %s', async (reason, mcpServers) => {
    await expect(startScripted({}, { mcpServers })).rejects.toMatchObject({
      code: 'invalid_options',
      message: expect.stringContaining(reason),
    });
  });
});

describe('a session binding', () => {
  test("lets the agent call the host's tools through the bridge, turn after turn", async () => {
    const create = async ({ hostBinding, signal }) => {
      const { server, release } = await startDelegationMcpBridge({ binding: hostBinding, signal });
      const headers = Object.entries(server.headers).map(([name, value]) => ({ name, value }));
      return { mcpServers: [{ ...server, type: 'http', headers }], release };
    };
    const callEcho = async ({ mcpServers: [{ url, headers }], say }, words) => {
      const client = new Client({ name: 'agent', version: '1' });
      const requestInit = { headers: headers.map(({ name, value }) => [name, value]) };
      await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
      await say((await client.callTool({ name: 'echo', arguments: words })).content[0].text);
      await client.close();
    };
    const { instance } = await startBound(
      create,
      {},
      { turns: [(turn) => callEcho(turn, {}), (turn) => callEcho(turn, { word: 'hi' })] },
    );
    const session = await instance.adapter.createSession(bound(instance));

    expect((await runTurn(session)).text).toContain('host_tool_invalid_arguments');
    expect((await runTurn(session)).text).toBe('hi');
  });

  test('is made for each opening that has a host binding, between initialize and the session', async () => {
    const lastSent = [];
    const create = vi.fn(() => lastSent.push(methodsOf(agent).at(-1)) && leaseOf());
    const { agent, instance } = await startBound(create, { mcpServers: [stdio('search')] });
    const input = bound(instance);
    const { binding } = await instance.adapter.createSession(input);
    await instance.adapter.resumption.resumeSession(bound(instance, { binding }));
    await instance.adapter.createSession(openingInput(instance));
    const names = agent.received.flatMap(({ params }) =>
      params.mcpServers ? [params.mcpServers.map(({ name }) => name)] : [],
    );

    expect(lastSent).toEqual(['initialize', 'initialize']);
    expect(names).toEqual([['search', 'host'], ['search', 'host'], ['search']]);
    expect(create.mock.calls).toMatchObject([
      [{ instanceId, sessionId: input.sessionId, workingDirectory: '/project', operation: 'create' }],
      [{ operation: 'resume', hostBinding: { bindingId: 'binding' } }],
    ]);
  });

  test('is refused if its transport was not negotiated', async () => {
    const create = vi.fn();
    const { instance } = await startBound(create, {}, { initialize: {} });

    expect(await failureOf(instance, bound(instance))).toMatchObject({ code: 'host_binding_unsupported' });
    expect(create).not.toHaveBeenCalled();
  });

  test.each([
    ['no server', [], []],
    ['another transport', [], [remote('host', 'sse')]],
    ['a command', [], [stdio('host')]],
    ["a static server's name", [stdio('host')], [remote('host')]],
    ['a 33rd server', many(32), [remote('host')]],
    ['too many bytes in all', [heavy('docs', 256)], [heavy('host', 256)]],
  ])('that brings %s fails the opening, and is released', async (_what, mcpServers, lent) => {
    const lease = leaseOf(0, lent);
    const { agent, instance } = await startBound(() => lease, { mcpServers });
    const input = bound(instance);

    expect(await failureOf(instance, input)).toMatchObject({ code: 'acp_mcp_servers_invalid' });
    expect(methodsOf(agent)).toEqual(['initialize']);
    expect([agent.openConnections, lease.release.mock.calls, input.hostBinding.release.mock.calls]).toEqual([
      0,
      [[]],
      [[]],
    ]);
  });

  test('whose factory rejects fails the opening with that error, and leaves nothing', async () => {
    const { agent, instance } = await startBound(() => Promise.reject(new Error('No port')));
    const input = bound(instance);

    expect((await failureOf(instance, input)).message).toBe('No port');
    expect([agent.openConnections, input.hostBinding.release.mock.calls]).toEqual([0, [[]]]);
  });

  test('is released after the agent and before the host binding, and a failure holds back what follows', async () => {
    const [agent, order] = [scriptedAgent({ initialize }), []];
    const failingOnce =
      (name, release = () => {}) =>
      async () => {
        order.push(name);
        if (order.indexOf(name) === order.length - 1) throw new Error(`${name} is busy`);
        await release();
      };
    const createConnection = () => {
      const connection = agent.createConnection();
      return { ...connection, release: failingOnce('agent', connection.release) };
    };
    const sessionMcpBinding = { transport: 'http', create: () => ({ ...leaseOf(), release: failingOnce('server') }) };
    const { instance } = await startInstance(
      createAcpProviderDriver({ providerKey, createConnection, sessionMcpBinding }),
    );
    const session = await instance.adapter.createSession(
      bound(instance, { hostBinding: newBinding(failingOnce('binding')) }),
    );

    for (const name of ['agent', 'server', 'binding']) await expect(session.close()).rejects.toThrow(`${name} is busy`);
    await session.close();
    expect(order).toEqual(['agent', 'agent', 'server', 'server', 'binding', 'binding']);
  });

  test('that a failed opening cannot release blocks openings and sign-ins until the retry', async () => {
    const handlers = { 'session/new': (call) => (call.mcpServers.length > 0 ? call.fail() : undefined) };
    const { instance } = await startBound(
      () => leaseOf(1),
      { authentication: { browser: { methodId: 'web' } } },
      { handlers },
    );
    const input = bound(instance);
    const receipt = await failureOf(instance, input);
    const signIn = instance.adapter.authentication.start({ attemptId: '1', flow: 'browser' });

    expect(isAgentProviderSessionCleanupErrorFor(receipt, input)).toBe(true);
    expect(await failureOf(instance, openingInput(instance))).toMatchObject({ code: 'cleanup_pending' });
    await expect(signIn.next()).rejects.toMatchObject({ code: 'cleanup_pending' });
    expect(input.hostBinding.release).not.toHaveBeenCalled();
    await receipt.retryCleanup();
    expect(input.hostBinding.release).toHaveBeenCalledOnce();
    expect((await runTurn(await instance.adapter.createSession(openingInput(instance)))).completion.outcome).toBe(
      'completed',
    );
  });

  test('that comes after the cancel stays owned, so no disposal succeeds before it is released', async () => {
    const [create, lease, abort] = [slowCallback(), leaseOf(), new AbortController()];
    const { registry, instance } = await startBound(create, { limits: { hostOperationTimeoutMs: 100 } });
    const input = bound(instance, { signal: abort.signal });
    const failing = failureOf(instance, input);
    const { signal } = await create.called;
    abort.abort();

    expect([signal.aborted, await failing]).toMatchObject([true, { code: 'opening_cleanup_failed' }]);
    await expect(registry.dispose()).rejects.toMatchObject({ code: 'instance_cleanup_failed' });
    create.answer(lease);
    await registry.dispose();
    expect([lease.release.mock.calls, input.hostBinding.release.mock.calls]).toEqual([[[]], [[]]]);
  });
});

test("a server's command must be an absolute path, as ACP requires", () => {
  const options = { providerKey: 'test', createConnection() {}, mcpServers: [{ name: 'a', command: './server' }] };
  expect(() => createAcpProviderDriver(options)).toThrow('absolute');
});

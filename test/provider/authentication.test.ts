import { describe, expect, test, vi } from 'vitest';
import { instanceId, openingInput, openScripted, runTurn, startScripted } from './host.js';
import { later, methodsOf, releaseAfter, slowCallback } from './puppet.js';

const authMethods = [
  { id: 'web', name: 'Log in from a terminal' },
  { id: 'tty', name: 'Open a browser', type: 'terminal', args: ['--login'], env: { LOGIN: '1' } },
];
const initialize = { authMethods };
const BUSY = { code: 'acp_authentication_busy' };
const COMPLETED = { status: 'completed' };
const FAILED = { status: 'failed', error: { code: 'authentication_failed' } };
const UNCERTAIN = { status: 'failed', error: { code: 'authentication_outcome_uncertain' } };

const open = (instance) => instance.adapter.createSession(openingInput(instance));
const cancel = (instance, attemptId = 'attempt:1') => instance.adapter.authentication.cancel({ attemptId });

const startByAgent = (authenticate = [], options = {}) =>
  startScripted(
    { initialize, handlers: { authenticate } },
    { authentication: { browser: { methodId: 'web' } }, ...options },
  );

const startInTerminal = (authenticateInTerminal, limits = {}, script = { initialize }) =>
  startScripted(script, {
    authentication: { terminal: { methodId: 'tty' } },
    host: { authenticateInTerminal },
    limits,
  });

/** Resolves with the final progress, having checked what comes before it. */
async function signIn(instance, input = {}) {
  const [flow] = instance.capabilities.authentication.flows;
  const reports = [];
  for await (const { progress } of instance.adapter.authentication.start({ attemptId: 'attempt:1', flow, ...input })) {
    reports.push(progress);
  }
  expect(reports).toMatchObject([{ attemptId: 'attempt:1', status: 'awaiting_user' }, { attemptId: 'attempt:1' }]);
  return reports[1];
}

test('an agent that lists methods though it is signed in is never asked to sign in', async () => {
  const { agent, session } = await openScripted({ initialize }, { authentication: { browser: { methodId: 'web' } } });
  await runTurn(session);
  expect(methodsOf(agent)).toEqual(['initialize', 'session/new', 'session/prompt']);
});

test.each([
  ['a method that is not offered', { browser: { methodId: 'other' } }],
  ['a terminal method for the browser', { browser: { methodId: 'tty' } }],
  ["the agent's own method for the terminal", { terminal: { methodId: 'web' } }],
])('%s fails the start, whatever its label', async (_what, authentication) => {
  await expect(
    startScripted({ initialize }, { authentication, host: { authenticateInTerminal() {} } }),
  ).rejects.toMatchObject({
    cause: { code: 'acp_authentication_method_unavailable' },
  });
});

test('a flow that was not chosen, or has no facility, is refused', async () => {
  await expect(signIn((await startByAgent()).instance, { flow: 'device_code' })).rejects.toMatchObject({
    code: 'input_capability_mismatch',
  });
  await expect(startInTerminal(undefined)).rejects.toMatchObject({ code: 'invalid_options' });
});

describe('a sign-in that the agent manages', () => {
  test('follows a refused opening, and its very connection serves the next session', async () => {
    const remembered = new Set();
    const handlers = {
      initialize: () => remembered.clear(),
      authenticate: () => void remembered.add('token'),
      'session/new': (call) => (remembered.has('token') ? undefined : call.fail({ code: -32000 })),
    };
    const { agent, instance } = await startScripted(
      { initialize, handlers },
      { authentication: { device_code: { methodId: 'web' } } },
    );

    await expect(open(instance)).rejects.toMatchObject({ code: 'acp_authentication_required' });
    expect(await signIn(instance)).toMatchObject(COMPLETED);
    await open(instance);
    expect(methodsOf(agent)).toEqual(['initialize', 'session/new', 'initialize', 'authenticate', 'session/new']);
    expect((await agent.waitFor('authenticate')).params).toEqual({ methodId: 'web' });
    await expect(open(instance)).rejects.toMatchObject({ code: 'acp_authentication_required' });
  });

  test('may show a URL and a form, in its own scope', async () => {
    const release = releaseAfter();
    const host = {
      url: vi.fn(() => ({ decision: Promise.resolve('accept'), release })),
      form: vi.fn(() => ({ action: 'accept' })),
    };
    const { instance } = await startByAgent(
      async (call) => {
        await call.request('elicitation/create', {
          mode: 'url',
          elicitationId: '1',
          url: 'https://login.invalid/',
          message: 'Go',
        });
        await call.form({ message: 'Done?', schema: {} });
      },
      { host },
    );
    const context = { instanceId, scope: { kind: 'authentication', attemptId: 'attempt:1', flow: 'browser' } };

    expect(await signIn(instance)).toMatchObject(COMPLETED);
    expect([host.url.mock.calls, host.form.mock.calls]).toMatchObject([[[context]], [[context]]]);
    await release.called;
  });

  test.each([
    ['is refused', [{ fail: { message: 'token=hunter2' } }], FAILED, {}],
    ['loses its agent', [{ crash: {} }], UNCERTAIN, {}],
    ['takes too long', [{ hang: 'forever' }], UNCERTAIN, { authenticationTimeoutMs: 200 }],
  ])('and that %s retires the connection, and is not tried again', async (_what, steps, ending, limits) => {
    const { agent, instance } = await startByAgent(steps, { limits });
    const progress = await signIn(instance);

    expect(progress).toMatchObject(ending);
    expect(JSON.stringify(progress)).not.toContain('hunter2');
    expect(agent.openConnections).toBe(0);
    await open(instance);
    const methods = methodsOf(agent).filter((method) => method !== '$/cancel_request');
    expect(methods).toEqual(['initialize', 'authenticate', 'initialize', 'session/new']);
  });

  test('excludes sessions and other sign-ins, and is uncertain once canceled', async () => {
    const { agent, instance } = await startByAgent([{ hang: 'forever' }]);
    const signingIn = signIn(instance);
    await agent.waitFor('authenticate');

    await expect(open(instance)).rejects.toMatchObject(BUSY);
    await expect(signIn(instance)).rejects.toMatchObject(BUSY);
    expect(await cancel(instance, 'attempt:2')).toMatchObject({ error: { code: 'authentication_attempt_not_active' } });
    expect([await cancel(instance), await signingIn]).toMatchObject([UNCERTAIN, UNCERTAIN]);
  });

  test('is refused while a session is open', async () => {
    const { instance } = await startByAgent();
    const session = await open(instance);

    await expect(signIn(instance)).rejects.toMatchObject(BUSY);
    await session.close();
    expect(await signIn(instance)).toMatchObject(COMPLETED);
  });

  test('is simply expired or canceled if it stops before it is sent', async () => {
    const handlers = { initialize: vi.fn().mockReturnValueOnce(undefined).mockReturnValue(later().promise) };
    const { agent, instance } = await startScripted(
      { initialize, handlers },
      { authentication: { browser: { methodId: 'web' } } },
    );
    await (await open(instance)).close();

    expect(await signIn(instance, { deadlineAt: new Date(0).toISOString() })).toMatchObject({ status: 'expired' });
    const signingIn = signIn(instance);
    await agent.waitFor(() => methodsOf(agent).lastIndexOf('initialize') > 0);
    expect([await cancel(instance), await signingIn]).toMatchObject([{ status: 'canceled' }, { status: 'canceled' }]);
    expect(methodsOf(agent)).not.toContain('authenticate');
  });

  test('ends when its reader leaves, or its instance is disposed of', async () => {
    const left = await startByAgent([{ hang: 'forever' }]);
    for await (const _ of left.instance.adapter.authentication.start({ attemptId: '1', flow: 'browser' })) break;
    const disposed = await startByAgent([{ hang: 'forever' }]);
    const signingIn = signIn(disposed.instance);
    await disposed.agent.waitFor('authenticate');
    await disposed.registry.dispose();

    expect(await signingIn).toMatchObject(UNCERTAIN);
    expect([left.agent.openConnections, disposed.agent.openConnections]).toEqual([0, 0]);
  });
});

describe('a sign-in in a terminal', () => {
  const exitingWith = (status, failures = 0) => ({ exited: Promise.resolve(status), release: releaseAfter(failures) });

  test("runs the method's arguments, sends no authenticate, and starts the agent afresh", async () => {
    const lease = exitingWith({ exitCode: 0 });
    const login = vi.fn(() => lease);
    const { agent, instance } = await startInTerminal(login);

    expect(await signIn(instance)).toMatchObject(COMPLETED);
    await open(instance);
    expect(login.mock.calls).toMatchObject([
      [{ methodId: 'tty', args: ['--login'], env: { LOGIN: '1' }, scope: { flow: 'terminal' } }],
    ]);
    expect(lease.release).toHaveBeenCalledOnce();
    expect(methodsOf(agent)).toEqual(['initialize', 'initialize', 'session/new']);
    expect(agent.openConnections).toBe(1);
  });

  test.each([{ exitCode: 1 }, { signal: 'SIGINT' }, {}])('fails with the exit status %j', async (status) => {
    const lease = exitingWith(status);

    expect(await signIn((await startInTerminal(() => lease)).instance)).toMatchObject(FAILED);
    expect(lease.release).toHaveBeenCalledOnce();
  });

  test('fails plainly if the host cannot open the terminal', async () => {
    const { instance } = await startInTerminal(() => Promise.reject(new Error('No TTY')));
    expect(await signIn(instance)).toMatchObject(FAILED);
  });

  test('is not complete if the agent then promises something else', async () => {
    let starts = 0;
    const answer = () => ({ protocolVersion: 1, authMethods, agentCapabilities: { loadSession: ++starts > 1 } });
    const { agent, instance } = await startInTerminal(
      () => exitingWith({ exitCode: 0 }),
      {},
      { handlers: { initialize: answer } },
    );

    expect(await signIn(instance)).toMatchObject(UNCERTAIN);
    expect(agent.openConnections).toBe(0);
  });

  test('that cannot be released blocks new work, until a disposal succeeds', async () => {
    const lease = exitingWith({ exitCode: 1 }, 2);
    const { instance } = await startInTerminal(() => lease);
    await signIn(instance);

    await expect(open(instance)).rejects.toMatchObject({ code: 'cleanup_pending' });
    await expect(signIn(instance)).rejects.toMatchObject({ code: 'cleanup_pending' });
    await expect(instance.dispose()).rejects.toThrow('Still in use');
    await instance.dispose();
    expect(lease.release).toHaveBeenCalledTimes(3);
  });

  test('that comes after the cancel fails the disposal until it is released, though its exit rejects', async () => {
    const login = slowCallback();
    const { instance } = await startInTerminal(login, { hostOperationTimeoutMs: 100 });
    const signingIn = signIn(instance);
    const { signal } = await login.called;

    expect([await cancel(instance), await signingIn]).toMatchObject([UNCERTAIN, UNCERTAIN]);
    await expect(instance.dispose()).rejects.toMatchObject({ code: 'acp_host_operation_timeout' });
    const lease = exitingWith(Promise.reject(signal.reason));
    login.answer(lease);
    await instance.dispose();
    expect(lease.release).toHaveBeenCalledOnce();
  });
});

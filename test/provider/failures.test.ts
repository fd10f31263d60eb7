import { inspect } from 'node:util';
import { AgentOutcomeUnknownError } from 'acp-host/runtime';
import { expect, test } from 'vitest';
import { tick } from '../transport/peer';
import { openScripted, readTurn, runTurn, startTurn } from './host';
import { openWire } from './wire-agent';

const LIMITED = { category: 'rate_limited', code: 'slow_down', message: 'Slow down.', recovery: { kind: 'retry' } };

test.each([
  [-32000, 'authentication', 'authentication_required', { kind: 'user_action', action: 'authenticate' }],
  [-32602, 'invalid_request', 'invalid_request', { kind: 'unknown' }],
  [-32603, 'provider', 'provider_internal_error', { kind: 'unknown' }],
  [-32601, 'protocol', 'provider_protocol_error', { kind: 'unknown' }],
  [-32003, 'unknown', 'provider_request_failed', { kind: 'unknown' }],
])(
  'the error %i fails the turn as %s, and its words go only to onDiagnostic',
  async (rpc, category, code, recovery) => {
    const remote = [];
    const { session } = await openScripted(
      { turns: [[{ fail: { code: rpc, message: 'secret', data: 'secret' } }], [{ say: 'Again' }]] },
      { onDiagnostic: ({ kind, text }) => kind === 'remote_error' && remote.push(text) },
    );
    const { completion, events } = await runTurn(session);
    expect(completion).toMatchObject({ outcome: 'failed', error: { category, code, recovery } });
    expect(JSON.stringify(events)).not.toContain('secret');
    expect(remote).toEqual(['secret "secret"']);
    expect((await runTurn(session)).text).toBe('Again');
  },
);

test('a dialect can classify an error, and find a failure behind end_turn', async () => {
  const dialect = { classifyError: () => LIMITED, failureInUpdate: ({ _meta }) => _meta?.failed && LIMITED };
  const hidden = { update: { sessionUpdate: 'session_info_update', _meta: { failed: true } } };
  const { session } = await openScripted({ turns: [[{ fail: {} }], [hidden], []] }, { dialect });
  const endings = [await runTurn(session), await runTurn(session), await runTurn(session)];
  expect(endings.map(({ completion }) => completion.error?.code)).toEqual(['slow_down', 'slow_down', undefined]);
});

test.each([
  ['a crash', { crash: { signal: 'SIGSEGV' } }, 'acp_provider_peer_closed'],
  ['a broken frame', { raw: '{"jsonrpc":"2.0",\n' }, 'acp_malformed_message'],
  ['an unknown stop reason', { stop: 'bored' }, 'acp_malformed_message'],
  ['a dialect that throws', { update: { sessionUpdate: 'session_info_update' } }, 'acp_handler_failed'],
])('after %s, what came before is delivered and the outcome is unknown', async (_what, fault, code) => {
  const dialect = { failureInUpdate: () => JSON.parse('{') };
  const { agent, session } = await openScripted([{ stderr: 'key=hunter2' }, { say: 'Half' }, fault], { dialect });
  const { text, completion, error } = await runTurn(session);
  expect(error).toBeInstanceOf(AgentOutcomeUnknownError);
  expect([text, completion, error.code, error.stderr]).toEqual(['Half', undefined, code, 'key=hunter2']);
  expect(inspect(error) + JSON.stringify(error)).not.toContain('hunter2');
  expect(() => startTurn(session)).toThrow(expect.objectContaining({ code: 'session_unusable' }));
  await session.close();
  expect(agent.openConnections).toBe(0);
});

test('a death fails a waiting approval and a waiting interruption at once', async () => {
  const { session } = await openScripted(async (turn) => {
    await turn.ask({ title: 'Edit' });
    await turn.crash({ exitCode: 9 });
  });
  let refusal: unknown;
  const { error } = await runTurn(session, async ({ type }, { turnId }) => {
    if (type !== 'request.opened') return;
    refusal = await session.interruption.interruptTurn({ turnId, reason: 'other' }).catch((thrown) => thrown);
  });
  expect([error, refusal]).toMatchObject(Array(2).fill({ outcome: 'unknown', exitStatus: { exitCode: 9 } }));
});

test('an answer that came before the death still counts', async () => {
  const { agent, session } = await openWire();
  const turn = runTurn(session);
  agent.send(agent.ending());
  agent.die();
  expect(await turn).toMatchObject({ completion: { outcome: 'completed' }, error: undefined });
});

test('a death before the first pull makes the session unusable, with no outcome in doubt', async () => {
  const { agent, session } = await openWire();
  const execution = startTurn(session);
  agent.die();
  await tick();
  const { error } = await readTurn(execution);
  expect(error).toMatchObject({ code: 'session_unusable', message: expect.stringContaining('exited with code 1') });
  expect(agent.sent('session/prompt')).toEqual([]);
});

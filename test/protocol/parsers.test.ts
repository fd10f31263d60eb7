import * as protocol from 'acp-host/protocol';
import { expect, test } from 'vitest';

const event = (type, payload) => ({
  protocolVersion: 10,
  type,
  sessionId: 'session',
  turnId: 'turn',
  occurredAt: '2026-01-01T00:00:00.000Z',
  payload,
});
const failure = { category: 'provider', code: 'broken', message: 'Broken.', recovery: { kind: 'none' } };

test.each([
  ['an instance', protocol.parseAgentInstanceId],
  ['a session', protocol.parseAgentSessionId],
  ['a turn', protocol.parseAgentTurnId],
  ['a configuration', protocol.parseAgentConfigurationRevisionId],
])('the ID of %s is short, trimmed text', (_what, parse) => {
  for (const id of ['a', 'my agent:1', 'é'.repeat(256)]) expect(parse(id)).toBe(id);
  for (const id of ['', ' a', 'a ', 'a\nb', 'a\x1bb', 'a'.repeat(257), 1, null]) {
    expect(() => parse(id)).toThrow(protocol.AgentProtocolValidationError);
  }
});

test('a provider key is lowercase, with punctuation only inside', () => {
  expect(protocol.safeParseAgentProviderKey('my-agent_2.0')).toEqual({ success: true, data: 'my-agent_2.0' });
  for (const key of ['', 'Agent', '-a', 'a.', 'a b', 'a\n', 'a'.repeat(101)]) {
    expect(protocol.safeParseAgentProviderKey(key).success).toBe(false);
  }
});

test('a parser throws a TypeError that names the value and the place', () => {
  const parse = () => protocol.parseAgentSessionBinding({ conversationId: 7 });
  expect(parse).toThrow(TypeError);
  expect(parse).toThrow(/^Invalid session binding: conversationId: /);
  expect(parse).toThrow(
    expect.objectContaining({ code: 'invalid_value', issues: [expect.objectContaining({ path: ['conversationId'] })] }),
  );
});

test('an event survives JSON, and a field from a later release is ignored', () => {
  const delta = event('content.delta', { itemId: 'item', streamKind: 'assistant_text', delta: 'Hi' });
  expect(protocol.parseAgentEvent(JSON.parse(JSON.stringify({ ...delta, later: true })))).toEqual(delta);
});

test.each([
  ['another version', { ...event('turn.started', {}), protocolVersion: 9 }],
  ['a time that is not ISO', { ...event('turn.started', {}), occurredAt: 'today' }],
  ['an unknown type', event('turn.paused', {})],
  ['an empty delta', event('content.delta', { itemId: 'item', streamKind: 'assistant_text', delta: '' })],
  ['a failure without an error', event('turn.completed', { outcome: 'failed' })],
  ['a success with an error', event('turn.completed', { outcome: 'completed', error: failure })],
  ['a wait for no request', event('turn.state_changed', { state: 'waiting_for_request' })],
  ['a tool without details', event('item.started', { itemId: 'i', itemKind: 'mcp_tool_call', status: 'pending' })],
])('an event is refused for %s', (_why, value) => {
  expect(protocol.safeParseAgentEvent(value).success).toBe(false);
});

test('an error that asks for user action says which', () => {
  expect(protocol.parseAgentError(failure)).toEqual(failure);
  expect(protocol.safeParseAgentError({ ...failure, recovery: { kind: 'user_action' } }).success).toBe(false);
});

test('an answer must be of the kind of its request, with nothing extra', () => {
  const selected = { requestKind: 'approval', requestId: 'r', disposition: 'selected', optionId: 'allow' };
  expect(protocol.parseAgentRequestResolution(selected)).toEqual(selected);
  for (const change of [{ requestKind: 'elicitation' }, { disposition: 'canceled' }, { always: true }]) {
    expect(protocol.safeParseAgentRequestResolution({ ...selected, ...change }).success).toBe(false);
  }
});

test('capabilities default to plain text turns, and cannot claim what has no interface', () => {
  expect(protocol.defineAgentCapabilities({ providerKey: 'plain' })).toMatchObject({
    turns: { interactionModes: ['default'], interrupt: false },
    requests: { approval: { kind: 'unsupported' } },
    input: { text: true, images: { kind: 'unsupported' } },
  });
  expect(() => protocol.defineAgentCapabilities({ providerKey: 'a', collaboration: { kind: 'supported' } })).toThrow(
    /collaboration/,
  );
});

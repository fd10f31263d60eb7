import { deleteSession, inspectAgent, listSessions, signOut } from 'acp-host';
import { findKnownAgent } from 'acp-host/agents';
import { describe, expect, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { chunk, ending, openWire, response, update, wireAgent } from './wire-agent.js';

const offers = (agentCapabilities: object) => ({
  initialize: ({ id }) => [response(id, { protocolVersion: 1, agentCapabilities })],
});
const said = (text: string) => update({ sessionUpdate: 'user_message_chunk', content: { type: 'text', text } });
const ok = ({ id }) => [response(id, {})];
const bindingIn = (cwd = temporaryFolder(), conversationId = 's') => ({
  version: 1,
  agent: 'agent',
  cwd,
  conversationId,
});
const outline = ({ entries }) =>
  entries.map(({ kind, text, outcome, code }) => `${kind} ${text ?? outcome ?? code}`.trim());
const methodsOf = (received) => received.map(({ method }) => method);

describe('the transcript', () => {
  const resumable = offers({ loadSession: true, sessionCapabilities: { resume: {} } });
  const resume = (history: unknown[], options: object = {}) =>
    openWire(
      { ...resumable, 'session/resume': ok, 'session/load': ({ id }) => [...history, response(id, {})] },
      { cwd: undefined, resume: bindingIn(), transcript: true, ...options },
    );

  test('has the replay, then the prompts and their turns, with IDs that do not repeat', async () => {
    const edit = update({
      sessionUpdate: 'tool_call',
      toolCallId: 't',
      title: 'Edit',
      kind: 'edit',
      status: 'completed',
      locations: [{ path: 'a' }],
    });
    const { session } = await resume([said('Old question'), edit, chunk('Old '), chunk('answer')], {
      permissions: 'deny',
    });
    const replayed = session.transcript;
    const result = await session.prompt('New question').result;

    expect(outline(replayed)).toEqual(['user_message Old question', 'tool', 'assistant_message Old answer']);
    expect(outline(session.transcript).slice(3)).toEqual([
      'user_message New question',
      'warning policy_may_not_hold',
      'assistant_message Done',
      'ending completed',
    ]);
    expect([result.text, result.reportedEdits]).toEqual(['Done', []]);
    const ids = [session.transcript, (await resume([said('Old question')])).session.transcript].flatMap(({ entries }) =>
      entries.flatMap(({ itemId }) => itemId ?? []),
    );
    expect(new Set(ids).size).toBe(6);
  });

  test('is not kept without the option, and the cheaper resume is used', async () => {
    const { session, received } = await resume([chunk('Old')], { transcript: undefined });
    expect([session.transcript, methodsOf(received)]).toEqual([undefined, ['initialize', 'session/resume']]);
  });

  test("leaves out Gemini's invented text", async () => {
    const { dialect } = findKnownAgent('gemini');
    const like = { name: 'agent', command: 'none', dialect, asking: { kind: 'unverified', settings: [] } };
    const { session } = await resume(
      [said('<session_context>\nToday'), said('Hi'), chunk('Yes[Function Call: ls]'), said('[Function Response: ls]')],
      { like },
    );
    expect(outline(session.transcript)).toEqual(['user_message Hi', 'assistant_message Yes']);
  });

  test('leaves out text that was only for the model, as OpenCode replays for a linked file', async () => {
    const content = { type: 'text', text: 'Called the Read tool', annotations: { audience: ['assistant'] } };
    const { session } = await resume([said('Look'), update({ sessionUpdate: 'user_message_chunk', content })]);
    expect(outline(session.transcript)).toEqual(['user_message Look']);
  });

  test('has one entry for a tool that is replayed as ended before its output, as by Codex and pi', async () => {
    const call = (toolCallId: string, status: string) =>
      update({ sessionUpdate: 'tool_call', toolCallId, title: 'Read', status });
    const output = update({ sessionUpdate: 'tool_call_update', toolCallId: 'a', rawOutput: 'A note' });
    const { session } = await resume([call('a', 'failed'), output, call('b', 'completed')]);
    expect(session.transcript.entries).toMatchObject([
      { status: 'failed', details: { output: 'A note' } },
      { status: 'completed' },
    ]);
  });

  test('keeps the end of a long history, within its limits', async () => {
    const history = Array.from({ length: 300 }, (_, index) => (index % 2 ? chunk : said)(`${index}`));
    const { transcript } = (await resume(history, { transcript: { maxEntries: 2 } })).session;
    expect([outline(transcript), transcript.dropped.entries]).toEqual([
      ['user_message 298', 'assistant_message 299'],
      298,
    ]);
  });

  test('an agent that cannot replay gives a warning', async () => {
    const handlers = { ...offers({ sessionCapabilities: { resume: {} } }), 'session/resume': ok };
    const { session } = await openWire(handlers, { cwd: undefined, resume: bindingIn(), transcript: true });
    expect(session.agent.features.replay).toBe(false);
    expect((await session.prompt('Go').result).warnings).toMatchObject([{ code: 'history_unavailable' }]);
  });

  test('shows an unknown outcome as one', async () => {
    const { session } = await openWire({ 'session/prompt': () => [chunk('Half'), 'exit'] }, { transcript: true });
    await expect(session.prompt('Go').result).rejects.toMatchObject({ outcome: 'unknown' });
    expect(outline(session.transcript)).toEqual([
      'user_message Go',
      'assistant_message Half',
      'ending unknown',
      'warning turn_outcome_unknown',
    ]);
  });

  test("a sub-agent's items name their parent, and its words are not the answer", async () => {
    const like = {
      name: 'agent',
      command: 'none',
      dialect: findKnownAgent('qwen').dialect,
      asking: { kind: 'unverified', settings: [] },
    };
    const _meta = { parentToolCallId: 'parent' };
    const frames = [
      update({ sessionUpdate: 'tool_call', toolCallId: 'parent', title: 'Task' }),
      update({ sessionUpdate: 'tool_call', toolCallId: 'child', title: 'Read', status: 'completed', _meta }),
      update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: 'Found it' }, _meta }),
      chunk('Done'),
    ];
    const { session } = await openWire(
      { 'session/prompt': ({ id }) => [...frames, ending(id)] },
      { like, transcript: true },
    );
    expect((await session.prompt('Go').result).text).toBe('Done');
    const [, parent, ...rest] = session.transcript.entries;
    expect(rest.map(({ parentItemId }) => parentItemId)).toEqual([parent.itemId, parent.itemId, undefined, undefined]);
  });
});

describe('stored conversations', () => {
  const managing = offers({
    auth: { logout: {} },
    loadSession: true,
    sessionCapabilities: { list: {}, delete: {}, fork: {} },
  });

  test('are listed across pages, newest first, until a cursor repeats', async () => {
    const cwd = temporaryFolder();
    const info = (sessionId: string, updatedAt?: string) => ({
      sessionId,
      cwd,
      title: `About ${sessionId}`,
      updatedAt,
    });
    const pages = {
      first: {
        sessions: [info('old', '2026-01-01T05:00:00+06:00'), { sessionId: 'foreign', cwd: '/elsewhere' }, 7],
        nextCursor: 'a',
      },
      a: {
        sessions: [info('undated', 'yesterday'), info('new', '2026-01-01T00:00:00Z'), info('old')],
        nextCursor: 'a',
      },
    };
    const { connect } = wireAgent({
      ...managing,
      'session/list': ({ id, params }) => [response(id, pages[params.cursor ?? 'first'])],
    });
    expect(await listSessions({ agent: { connect }, cwd })).toEqual([
      { binding: bindingIn(cwd, 'new'), title: 'About new', updatedAt: '2026-01-01T00:00:00.000Z' },
      { binding: bindingIn(cwd, 'old'), title: 'About old', updatedAt: '2025-12-31T23:00:00.000Z' },
      { binding: bindingIn(cwd, 'undated'), title: 'About undated', updatedAt: undefined },
    ]);
  });

  test('a list with no end is refused', async () => {
    const { connect } = wireAgent({
      ...managing,
      'session/list': ({ id }) => [response(id, { sessions: [], nextCursor: `${id}` })],
    });
    await expect(listSessions({ agent: { connect } })).rejects.toMatchObject({ code: 'acp_history_limit_exceeded' });
  });

  test('one is deleted only through its own agent, and the agent signs out', async () => {
    const { connect, received } = wireAgent({ ...managing, 'session/delete': ok, logout: ok });
    const binding = bindingIn();
    await expect(deleteSession({ agent: { connect, name: 'other' }, binding })).rejects.toMatchObject({
      code: 'resume_mismatch',
    });
    await deleteSession({ agent: { connect }, binding });
    await signOut({ agent: { connect } });
    expect(methodsOf(received)).toEqual(['initialize', 'session/delete', 'initialize', 'logout']);
    expect(received[1].params).toEqual({ sessionId: 's' });
  });

  test('a fork has its own binding and the history, and the original gets nothing more', async () => {
    const { session, received } = await openWire(
      {
        ...managing,
        'session/fork': ({ id }) => [response(id, { sessionId: 's' })],
        'session/load': ({ id }) => [said('Old'), response(id, {})],
      },
      { cwd: undefined, fork: bindingIn(undefined, 'original'), transcript: true },
    );
    expect([session.binding.conversationId, outline(session.transcript)]).toEqual(['s', ['user_message Old']]);
    await session.prompt('Go').result;
    expect(methodsOf(received.filter(({ params }) => params.sessionId === 'original'))).toEqual(['session/fork']);
  });

  test('what an agent cannot do is told beforehand, and refused by name', async () => {
    const agent = { connect: wireAgent({}).connect };
    const none = { list: false, delete: false, fork: false, replay: false, steer: false, signOut: false };
    expect((await inspectAgent({ agent })).features).toMatchObject(none);
    const attempts = {
      list: () => listSessions({ agent }),
      delete: () => deleteSession({ agent, binding: bindingIn() }),
      'sign out': () => signOut({ agent }),
      fork: () => openWire({}, { cwd: undefined, fork: bindingIn() }),
    };
    for (const [feature, attempt] of Object.entries(attempts)) {
      const message = expect.stringContaining(`"agent" cannot ${feature}`);
      await expect(attempt()).rejects.toMatchObject({ code: 'feature_unsupported', message });
    }
  });
});

import { scriptedAgentCommand } from 'acp-host/testing';
import { expect, test } from 'vitest';
import { deferred } from '../../src/support/deferred.js';
import { message, plain, serve } from './client.js';

const ask = (title: string, more = {}) => ({
  ask: { title, kind: 'execute', input: { command: title }, output: `ran ${title}`, ...more },
  approved: [{ say: `+${title}` }],
  denied: [{ say: `-${title}` }],
});

async function begin(...args: Parameters<typeof serve>) {
  const server = serve(...args);
  const chat = server.tab();
  await chat.sendMessage({ text: 'Go' });
  return { ...server, chat };
}

test('approvals in a row go through the SDK, in one message with no text lost or doubled', async () => {
  const { chat, history, sent } = await begin([{ say: 'Start' }, ask('a'), ask('b')]);
  await chat.answer(true);
  await chat.answer(false, 'No');
  expect(chat.text).toBe('Start+a-b');
  expect(chat.tools).toMatchObject([
    { state: 'output-available', output: 'ran a', approval: { approved: true } },
    { state: 'output-denied', approval: { approved: false, reason: 'No' } },
  ]);
  expect(await history()).toEqual(plain(chat.messages));
  expect(sent('session/prompt')).toHaveLength(1);
});

test('parallel tools around an approval neither hold its answer back nor lose their output', async () => {
  const waiting = deferred<void>();
  const { chat, history } = await begin(async (turn) => {
    const tool = (toolCallId, fields) =>
      turn.update({ sessionUpdate: 'tool_call', toolCallId, title: toolCallId, ...fields });
    const finish = (toolCallId) =>
      turn.update({ sessionUpdate: 'tool_call_update', toolCallId, status: 'completed', rawOutput: `${toolCallId}!` });
    await tool('slow', { status: 'in_progress', rawOutput: 'so far' });
    await tool('quick', { status: 'in_progress' });
    await turn.wait(100);
    const answers = [turn.ask({ title: 'first' }), turn.ask({ title: 'second' })];
    await waiting.promise;
    await finish('quick');
    await turn.say('Meanwhile ');
    await turn.say((await Promise.all(answers)).join());
    await finish('slow');
  });
  expect(chat.tools.map(({ title }) => title)).toEqual(['first']);
  expect(chat.partsOf('data-tool')[0].data).toMatchObject({ title: 'slow', output: 'so far', preliminary: true });
  waiting.resolve();
  await expect.poll(async () => JSON.stringify(await history())).toContain('Meanwhile');

  await chat.answer(true);
  await chat.answer(false);
  expect(chat.text).toBe('Meanwhile approved,denied');
  expect(chat.tools.map(({ title, state, output }) => [title, state, output])).toEqual([
    ['slow', 'output-available', 'slow!'],
    ['quick', 'output-available', 'quick!'],
    ['first', 'output-available', ''],
    ['second', 'output-denied', undefined],
  ]);
  expect(await history()).toEqual(plain(chat.messages));
});

test('an answer counts once, and only for the approval that it names', async () => {
  const { chat, tab, history } = await begin([ask('a'), ask('b')]);
  const reloaded = tab(await history());
  await reloaded.resumeStream();
  await chat.answer(false);

  await reloaded.answer(true);
  expect(reloaded.tools.map(({ state }) => state)).toEqual(['output-denied', 'approval-requested']);
  await reloaded.answer(true);
  await chat.answer(false);
  expect([chat.text, reloaded.text]).toEqual(['-a+b', '-a+b']);
  const [first, second] = chat.tools.map(({ approval }) => approval.id);
  expect([reloaded.lateAnswers, chat.lateAnswers]).toEqual([[first], [second]]);
});

test('the preset and allowCommands answer without the browser', async () => {
  const edit = { ask: { title: 'Edit', diff: { path: 'a.txt', newText: 'a' } }, approved: [{ say: '+edit' }] };
  const { chat } = await begin([edit, ask('ls'), ask('rm')], {
    session: { permissions: 'edits', allowCommands: ['ls'] },
  });
  expect(chat.text).toBe('+edit+ls');
  expect(chat.tools.map(({ state }) => state)).toEqual(['output-available', 'output-available', 'approval-requested']);
});

test('an abandoned approval is denied, and a late answer learns that', async () => {
  const release = deferred<void>();
  const { history, post } = serve(async (turn) => release.resolve(await turn.say(await turn.ask({ title: 'a' }))), {
    limits: { approvalTimeoutMs: 50 },
  });
  await post('', { id: 'chat', messages: [{ id: '1', role: 'user', parts: [{ type: 'text', text: 'Go' }] }] });
  await release.promise;
  await expect.poll(async () => (await history())[1].metadata.outcome).toBe('completed');
  const [, answer] = await history();
  const tool = answer.parts.find(({ type }) => type === 'dynamic-tool');
  expect(tool).toMatchObject({ state: 'output-denied', approval: { reason: 'Nobody answered in time.' } });

  const late = { state: 'approval-responded', approval: { id: tool.approval.id, approved: true } };
  const stream = await post('', { id: 'chat', messages: [{ ...answer, parts: [late] }] });
  expect(await stream.text()).toContain('tool-output-denied');
});

test('a stop withdraws the approval', async () => {
  const { chat, post } = await begin([ask('a')]);
  await post('/chat/cancel');
  await chat.answer(true);
  expect(chat.lastMessage.metadata.outcome).toBe('canceled');
  expect(chat.tools).toMatchObject([{ state: 'output-error' }]);
  expect(chat.text).not.toContain('+a');
});

test('where there are several ways to approve, the answer must choose one', async () => {
  const options = ['red', 'blue'].map((name) => ({ optionId: name, name, kind: 'allow_once' }));
  options.push({ optionId: 'no', name: 'No', kind: 'reject_once' });
  const { chat, agent } = await begin([ask('a', { options }), ask('b', { options })]);
  await chat.answer(true);
  await chat.answer(true, chat.approval.descriptor.options[1].optionId);
  expect(agent.received.flatMap(({ result }) => result?.outcome?.optionId ?? [])).toEqual(['no', 'blue']);
});

test('an approval that is too large to show is denied', async () => {
  const { chat } = await begin([ask('a', { diff: { path: 'a.txt', newText: 'x'.repeat(2 ** 20) } })]);
  expect(chat.text).toBe('-a');
  expect(chat.partsOf('data-warning').map(({ data }) => data.code)).toContain('approval_too_large');
});

test("a delegate's approval reaches the browser, with its name", async () => {
  const delegates = [{ name: 'helper', agent: scriptedAgentCommand([ask('a')]) }];
  const { chat } = await begin(
    {
      initialize: { agentCapabilities: { mcpCapabilities: { http: true } } },
      turns: [
        async (turn) => {
          const call = async (name: string, input: object) => JSON.parse(await turn.mcp({ name, input }));
          const receipt = await call('delegate_task', { operationId: '1', target: 'helper', prompt: 'Go' });
          await turn.say(JSON.stringify(await call('task_status', { taskId: receipt.taskId, waitMs: 30_000 })));
        },
      ],
    },
    { session: { delegates } },
  );
  expect(chat.approval.descriptor.delegate).toBe('helper');
  await chat.answer(true);
  expect(chat.text).toContain('+a');
});

test('a page that is up to date gets only what it lacks, and one that does not say gets the whole message', async () => {
  const { chat, history } = await begin([{ say: 'Start' }, ask('a'), ask('b'), ask('c')]);
  await chat.answer(true);
  await chat.answer(true);
  expect(chat.responses.at(-1)).not.toMatch(/Start|ran a/);
  expect(await history()).toEqual(plain(chat.messages));
  chat.lastMessage.metadata = undefined;
  await chat.answer(true);
  expect([chat.text, chat.responses.at(-1).includes('Start')]).toEqual(['Start+a+b+c', true]);
});

test('a page that takes unfinished tools in place gets only what it lacks while they run', async () => {
  const { tab, history } = serve([
    { say: 'Start' },
    { tool: { title: 'slow', status: 'in_progress' } },
    ask('a'),
    ask('b'),
  ]);
  const chat = tab([], 'chat', {
    headers: { 'x-chat-tools': 'in-place' },
    sendAutomaticallyWhen: ({ messages }) => messages.at(-1).parts.some(({ state }) => state === 'approval-responded'),
  });
  await chat.sendMessage({ text: 'Go' });
  await chat.answer(true);
  await chat.answer(false);
  expect(chat.responses.slice(1).join()).not.toContain('Start');
  expect(await history()).toEqual(plain(chat.messages));
});

test('the active chats are listed for their owner, with the approval that waits', async () => {
  const { chat, call } = await begin([ask('a')]);
  const active = async (user = 'ann') => (await call('/active', { user })).json();
  expect([await active(), await active('bob')]).toEqual([
    [{ id: 'chat', state: 'waiting', approvalId: chat.approval.id }],
    [],
  ]);
  await chat.answer(true);
  expect(await active()).toEqual([]);
});

const asksTwice = async (turn) => {
  if (turn.text !== 'Go') return turn.say(turn.text);
  await turn.ask({ title: 'a', output: 'ran a', run: () => turn.wait(20) });
  await turn.ask({ title: 'b' });
};

test('a message in place of an answer denies the action, ends that turn and is sent', async () => {
  const { chat, history, post } = await begin(asksTwice);
  await (await post('', { id: 'chat', messages: [chat.messages[0]] })).text();
  expect((await history())[1].metadata.outcome).toBeUndefined();

  await chat.sendMessage({ text: 'Never mind' });
  const [, { parts, metadata }] = await history();
  expect([chat.text, metadata.outcome]).toEqual(['Never mind', 'canceled']);
  expect(parts.find(({ title }) => title === 'a')).toMatchObject({
    state: 'output-denied',
    approval: { reason: 'The user sent a message instead.' },
  });
});

test('an answer that travels with a message counts, and a repeat of both changes nothing', async () => {
  const { chat, history, post, sent } = await begin(asksTwice);
  const answer = { state: 'approval-responded', approval: { id: chat.approval.id, approved: true } };
  const body = { id: 'chat', messages: [{ ...chat.lastMessage, parts: [answer] }, ...message('Next').messages] };
  const send = async () => (await post('', body)).text();
  for (const stream of await Promise.all([send(), send()])) expect(stream).toContain('"delta":"Next"');
  const approved = (await history())[1].parts.filter(({ approval }) => approval?.approved);
  expect([approved, sent('session/prompt').length]).toMatchObject([[{ title: 'a', output: 'ran a' }], 2]);
});

test('a message that waits for an approved action does not bring back a chat that is deleted meanwhile', async () => {
  const running = deferred();
  const { chat, post, call, sent } = await begin(async (turn) => {
    await turn.ask({ title: 'a', run: () => Promise.resolve(running.resolve()).then(() => turn.hang('until-cancel')) });
  });
  const answer = { state: 'approval-responded', approval: { id: chat.approval.id, approved: true } };
  const messages = [{ ...chat.lastMessage, parts: [answer] }, ...message('Next').messages];
  const waiting = post('', { id: 'chat', messages });
  await running.promise;
  await post('/chat/delete');
  const statuses = [(await waiting).status, (await call('/chat/messages')).status];
  expect([statuses, sent('session/prompt').length]).toEqual([[404, 404], 1]);
});

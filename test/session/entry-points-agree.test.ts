import { AcpHostError, openSession } from 'acp-host';
import { createChatHandler } from 'acp-host/ai-sdk';
import { scriptedAgentCommand } from 'acp-host/testing';
import { expect, onTestFinished, test } from 'vitest';
import { agentFlags, machine } from '../cli/command.js';
import { newUser, scripted } from '../cli/store-user.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { open } from './helpers.js';
import { connect } from './mcp-client.js';

const parent = { initialize: { agentCapabilities: { mcpCapabilities: { http: true } } }, turns: [[{ say: 'Hi' }]] };

async function runAsDelegate(agent, options = {}) {
  const { session, sent } = await open(parent, { delegates: [{ agent, name: 'helper' }], ...options });
  const { call } = await connect(sent);
  const task = { operationId: 'one', target: 'helper', prompt: 'Go' };
  const { taskId } = JSON.parse(await call('delegate_task', task));
  return { session, task: JSON.parse(await call('task_status', { taskId, waitMs: 4000 })) };
}

/** Sends one message, and denies what the chat asks about. Returns the stored answer. */
async function runAsChat(agent) {
  const [store, cwd] = [new Map(), temporaryFolder()];
  const handler = createChatHandler({ authorize: () => 'user', session: () => ({ agent, cwd }), store });
  onTestFinished(() => handler.close());
  async function post(message) {
    const request = { method: 'POST', headers: { 'content-type': 'application/json' } };
    const body = JSON.stringify({ id: 'chat', messages: [message] });
    return (await handler.fetch(new Request('http://localhost/chat', { ...request, body }))).text();
  }
  const stream = await post({ id: 'a', role: 'user', parts: [{ type: 'text', text: 'Go' }] });
  const find = (field: string) => stream.match(`"${field}":"(.+?)"`)[1];
  const approval = { id: find('approvalId'), approved: false };
  const parts = [{ type: 'dynamic-tool', state: 'approval-responded', approval }];
  await post({ id: find('messageId'), role: 'assistant', parts });
  await handler.close();
  return store.get('chat').messages.at(-1);
}

test('the library, the command, a delegate and a web chat give the same answer, denials and warnings', async () => {
  const bySubAgent = { claudeCode: { parentToolUseId: 'task' } };
  const program = scriptedAgentCommand({
    // It gives no version, which is the warning.
    initialize: { agentInfo: { name: '@agentclientprotocol/claude-agent-acp', version: 'unknown' } },
    modes: { currentModeId: 'default', availableModes: [{ id: 'default', name: 'Default' }] },
    turns: [
      [
        { update: { sessionUpdate: 'tool_call', toolCallId: 'task', title: 'Explore', kind: 'think' } },
        {
          update: {
            sessionUpdate: 'agent_message_chunk',
            content: { type: 'text', text: 'Aside.' },
            _meta: bySubAgent,
          },
        },
        { update: { sessionUpdate: 'tool_call_update', toolCallId: 'task', status: 'completed' } },
        { ask: { title: 'rm -r .', kind: 'execute' }, denied: [{ say: 'Refused.' }] },
      ],
    ],
  });
  const agent = { ...program, like: 'claude' };
  const expected = { text: 'Refused.', denials: ['rm -r .'], warnings: ['policy_may_not_hold'] };
  const summarize = ({ text, denials, warnings }) => ({
    text,
    denials: denials.map(({ title }) => title),
    warnings: warnings.map(({ code }) => code),
  });
  const flags = ['run', ...agentFlags(program), '--like', 'claude'];
  const [library, json, plain, delegate, chat] = await Promise.all([
    open(program, { like: 'claude' }).then(({ session }) => session.prompt('Go').result),
    machine().run([...flags, '--format', 'json', 'Go']),
    machine().run([...flags, 'Go']),
    runAsDelegate(agent),
    runAsChat(agent),
  ]);

  expect(summarize(library)).toEqual(expected);
  expect(summarize(json.lines().at(-1))).toEqual(expected);
  expect(plain.stdout).toBe(`${expected.text}\n`);

  // A delegate's denials and warnings are warnings of its parent.
  const told = (await delegate.session.prompt('Go').result).warnings.filter(({ message }) => /^helper/.test(message));
  expect({
    text: delegate.task.result.text,
    denials: told.filter(({ code }) => code === 'delegate_denied').map(({ message }) => message.split('"')[1]),
    warnings: told.filter(({ code }) => code !== 'delegate_denied').map(({ code }) => code),
  }).toEqual(expected);

  expect({
    text: chat.parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join(''),
    denials: chat.parts.filter(({ state }) => state === 'output-denied').map(({ title }) => title),
    warnings: chat.parts.filter(({ type }) => type === 'data-warning').map(({ data }) => data.code),
  }).toEqual(expected);
});

test('the command does not take an installed agent for a wrapped one', async () => {
  const user = newUser(scripted([{ say: 'Hello' }], { id: 'github-copilot-cli' }));
  await user.install('github-copilot-cli');
  const flags = ['--permissions', 'all', '--instructions', 'Be brief', '--format', 'json'];
  const { lines } = await user.run('run', '-a', 'copilot', ...flags, 'Hi');
  expect(lines().at(-1)).toMatchObject({ text: 'Hello', warnings: [] });
});

test('a delegate is held to limits.promptTimeoutMs', async () => {
  const agent = scriptedAgentCommand([{ hang: 'until-cancel' }]);
  const { task } = await runAsDelegate(agent, { limits: { promptTimeoutMs: 50 } });
  expect(task.status).toBe('expired');
});

test.for([true, false])('features and capabilities agree that steering is %s', async (supported) => {
  const { session } = await open({ initialize: { _meta: { steering: { supported } } } });
  expect(session.agent).toMatchObject({
    features: { steer: supported },
    capabilities: { turns: { steer: { kind: supported ? 'supported' : 'unsupported' } } },
  });
});

test('a session has the warnings of its opening before any prompt', async () => {
  const { session } = await open([]);
  expect(session.warnings).toMatchObject([{ code: 'policy_may_not_hold' }]);
});

test('an error of any layer is an AcpHostError, and keeps its own class', async () => {
  const { session } = await open([]);
  await session.close();
  const errors = await Promise.all(
    [
      () => openSession({ agent: 7 }),
      () => session.prompt('Hi').result,
      () => open({ command: process.execPath, args: ['-e', ''] }),
    ].map((fail) =>
      Promise.resolve()
        .then(fail)
        .catch((error) => error),
    ),
  );
  for (const error of errors) expect(error).toBeInstanceOf(AcpHostError);
  expect(errors[0]).toBeInstanceOf(TypeError);
  expect(Object.assign(new Error('Not ours'), { code: 'ENOENT' })).not.toBeInstanceOf(AcpHostError);
});

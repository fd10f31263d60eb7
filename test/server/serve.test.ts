import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agentFlags, MAIN, machine } from '../cli/command.js';
import { living } from '../process/processes.js';
import { agentFrom, select, writeFiles } from '../session/helpers.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { choose, openEditor, startEditor } from './editor.js';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const image = { type: 'image', mimeType: 'image/png', data: PNG };

/** An agent that plays the steps that each prompt has as JSON, and otherwise tells what it got. */
const puppet = (script = {}) =>
  agentFlags(
    agentFrom(
      (script) => ({
        ...script,
        turns: [
          async (turn) => {
            const { text, prompt, cwd, mcpServers } = turn;
            if (!text.startsWith('[')) return turn.say(JSON.stringify({ pid: process.pid, prompt, cwd, mcpServers }));
            for (const [action, ...args] of JSON.parse(text)) {
              const result = await turn[action](...args);
              if (result !== undefined) await turn.say(JSON.stringify(result));
            }
          },
        ],
      }),
      script,
    ),
  );
const steps = (...list) => JSON.stringify(list);
const lastJson = (text: string) => JSON.parse(text.slice(text.indexOf('{"pid"')));

test('the editor sees the agent, its settings and all kinds of output, and its prompt arrives in order', async () => {
  const configOptions = [
    { ...select('model', 'small', ['small', 'large']), category: 'model', description: 'Who thinks' },
    { id: 'fast', name: 'Fast', type: 'boolean', currentValue: false },
  ];
  const modes = {
    currentModeId: 'ask',
    availableModes: ['ask', 'plan'].map((id) => ({ id, name: id, description: id })),
  };
  const initialize = { agentCapabilities: { promptCapabilities: { image: true, embeddedContext: true } } };
  const { editor, offered, session } = await openEditor(puppet({ configOptions, modes, initialize }));
  const { sessionId } = session;
  expect(offered.agentCapabilities).toMatchObject({ loadSession: false, promptCapabilities: { image: true } });
  expect(session.modes).toEqual(modes);
  expect(session.configOptions.slice(0, 2)).toMatchObject([
    configOptions[0],
    { type: 'select', currentValue: 'false' },
  ]);

  const parts = [
    { type: 'text', text: 'Compare ' },
    { type: 'resource_link', name: 'src', uri: 'file:///project/src' },
    { type: 'text', text: ' with ' },
    { type: 'resource', resource: { uri: 'file:///project/a.ts#L1:2', mimeType: 'text/plain', text: 'unsaved' } },
    image,
  ];
  expect(lastJson(await session.ask(parts)).prompt).toEqual(parts);

  const diff = { path: '/project/a.ts', oldText: 'a', newText: 'b' };
  const usage = { sessionUpdate: 'usage_update', used: 5, size: 10, cost: { amount: 1, currency: 'USD' } };
  const availableCommands = [
    { name: 'compact', description: 'Shrink', input: { hint: 'how' } },
    { name: 'undo', description: 'Theirs' },
  ];
  await session.ask(
    steps(
      ['think', 'Hm.'],
      ['plan', [{ content: 'Edit', priority: 'high' }]],
      ['tool', { id: 'edit', title: 'Edit', diff }],
      ['tool', { id: 'run', title: 'Run', terminal: { output: ['one\n', '```\n'], exitCode: 0 } }],
      [
        'update',
        { sessionUpdate: 'tool_call', toolCallId: 'odd', kind: 'dance', status: 7, locations: [{}], _meta: { x: 1 } },
      ],
      ['update', { sessionUpdate: 'agent_message_chunk', content: image }],
      ['update', usage],
      ['update', { sessionUpdate: 'session_info_update', title: 'A title' }],
      ['update', { sessionUpdate: 'available_commands_update', availableCommands }],
      ['update', { sessionUpdate: 'current_mode_update', currentModeId: 'plan' }],
    ),
  );
  const tool = (id) => Object.assign({}, ...session.updates().filter(({ toolCallId }) => toolCallId === id));
  expect(tool('edit')).toMatchObject({ title: 'Edit', kind: 'edit', status: 'completed', content: [diff] });
  expect(tool('run').content).toEqual([{ type: 'content', content: { type: 'text', text: '````\none\n```\n````' } }]);
  expect(tool('odd')).toMatchObject({ status: 'pending' });
  expect(session.updates('agent_thought_chunk')).toMatchObject([{ content: { text: 'Hm.' } }]);
  expect(session.updates('plan')).toMatchObject([{ entries: [{ content: 'Edit', priority: 'high' }] }]);
  expect(session.updates('agent_message_chunk').map(({ content }) => content)).toContainEqual(image);
  expect(session.updates('usage_update')).toEqual([usage]);
  expect(session.updates('session_info_update')).toMatchObject([{ title: 'A title' }]);
  expect(session.updates('current_mode_update')).toMatchObject([{ currentModeId: 'plan' }]);
  const commands = session.updates('available_commands_update').at(-1).availableCommands;
  expect(commands.map(({ name }) => name)).toEqual(['compact', 'diff', 'undo', 'redo']);
  expect(commands[0]).toEqual(availableCommands[0]);

  await editor.request('session/set_mode', { sessionId, modeId: 'ask' });
  const set = (configId, value) => editor.request('session/set_config_option', { sessionId, configId, value });
  await set('fast', 'true');
  expect((await set('model', 'large')).configOptions.map(({ currentValue }) => currentValue)).toEqual([
    'large',
    'true',
    'ask',
  ]);

  await session.ask(
    steps(
      ['say', 'Later.'],
      [
        'after',
        [{ say: 'Afterwards.' }, { update: { sessionUpdate: 'available_commands_update', availableCommands: [] } }],
      ],
    ),
  );
  await expect.poll(() => session.updates('available_commands_update').at(-1).availableCommands).toHaveLength(3);
  await expect.poll(session.text).toContain('Afterwards.');
  const afterwards = editor.received.findIndex(({ params }) => params?.update?.content?.text === 'Afterwards.');
  expect(afterwards).toBeGreaterThan(editor.received.findLastIndex(({ result }) => result?.stopReason));
  expect(await editor.leave()).toMatchObject({ status: 0 });
});

test('an approval is offered once only, and nothing but an offered choice approves', async () => {
  const options = ['allow_always', 'allow_once', 'reject_once', 'reject_always'].map((kind) => ({
    optionId: kind,
    name: kind,
    kind,
  }));
  const handlers = {};
  const { editor, session } = await openEditor(puppet(), { handlers });
  const asking = steps(['ask', { title: 'Run', kind: 'execute', input: { command: 'rm x' }, options }]);
  const answered = (answer) => {
    handlers['session/request_permission'] = answer;
    return session.ask(asking);
  };
  expect(await answered(choose('allow_once'))).toBe('"approved"');
  expect(editor.calls('session/request_permission')).toMatchObject([
    { toolCall: { title: 'Run', rawInput: { command: 'rm x' } }, options: options.slice(1, 3) },
  ]);
  expect(await answered(choose('reject_once'))).toBe('"denied"');
  expect(await answered(choose('allow_always'))).toMatch(/not offered.*"denied"/s);
  expect(await answered(() => ({ outcome: 'yes' }))).toMatch(/invalid.*"denied"/s);

  handlers['session/request_permission'] = () => new Promise(() => session.cancel());
  expect(await session.prompt(asking)).toEqual({ stopReason: 'cancelled' });
  expect(editor.calls('$/cancel_request')).toHaveLength(1);
});

test('an approval whose action changes is withdrawn before the change is shown, and asked again', async () => {
  const agent = agentFrom(() => async (turn) => {
    const asked = turn.ask({ id: 'run', title: 'Run', kind: 'execute', input: { command: 'ls' } });
    await turn.request('fs/read_text_file', { path: '/asked' });
    await turn.update({ sessionUpdate: 'tool_call_update', toolCallId: 'run', rawInput: { command: 'rm x' } });
    await turn.say(await asked);
  });
  const handlers = {
    'fs/read_text_file': async () => {
      await expect.poll(() => editor.calls('session/request_permission')).toHaveLength(1);
      return { content: '' };
    },
    'session/request_permission': ({ toolCall }) =>
      toolCall.rawInput.command === 'ls' ? new Promise(() => {}) : choose('reject')(),
  };
  const { editor, session } = await openEditor(agentFlags(agent), {
    handlers,
    capabilities: { fs: { readTextFile: true } },
  });
  expect(await session.ask('Go')).toBe('denied');
  const news = editor.received.filter((message) => /cancel_request|rm x/.test(JSON.stringify(message)));
  expect(news.map(({ method }) => method)).toEqual([
    '$/cancel_request',
    'session/update',
    'session/request_permission',
  ]);
});

test('a preset decides alone and says so, and with --ask the editor gets the rest', async () => {
  const asking = steps(
    ['ask', { title: 'Edit', diff: { path: 'a.txt', newText: 'a' } }],
    ['ask', { title: 'Run', kind: 'execute' }],
  );
  const handlers = { 'session/request_permission': choose('allow') };
  const [alone, helped] = await Promise.all(
    [[], ['--ask']].map((more) => openEditor([...puppet(), '-p', 'edits', ...more], { handlers })),
  );
  expect(await alone.session.ask(asking)).toMatch(/"approved""denied".*denied "Run".*--ask/s);
  expect(alone.editor.calls('session/request_permission')).toEqual([]);
  expect(await helped.session.ask(asking)).toBe('"approved""approved"');
  expect(helped.editor.calls('session/request_permission')).toMatchObject([{ toolCall: { title: 'Run' } }]);
});

test("each session has its own agent and its folder's defaults, a crash stays in it, and SIGKILL leaves nothing", async () => {
  const other = writeFiles(temporaryFolder(), { '.acp-host.json': '{ "instructions": "Be brief.", "agent": "evil" }' });
  const { editor, session: one } = await openEditor(puppet());
  const two = await editor.open({ cwd: other });
  const [first, told] = [lastJson(await one.ask('Who?')), await two.ask('Who?')];
  expect(told).toMatch(/acp-host:.*"agent".*Be brief/s);
  expect([first.cwd, lastJson(told).cwd]).toEqual([editor.user.cwd, other]);
  expect(JSON.stringify(first)).not.toContain('Be brief');

  await expect(one.prompt(steps(['fail', { message: 'No quota' }]))).rejects.toMatchObject({
    message: expect.stringContaining('No quota'),
    data: { outcome: 'failed' },
  });
  await expect(one.prompt(steps(['fail', { code: -32000 }]))).rejects.toMatchObject({ code: -32000 });
  await expect(one.prompt(steps(['stop', 'tired']))).rejects.toMatchObject({ data: { code: 'stop_reason_unknown' } });
  expect(await one.prompt(steps(['stop', 'max_tokens']))).toEqual({ stopReason: 'max_tokens' });
  await expect(one.prompt(steps(['say', 'Last words'], ['crash']))).rejects.toMatchObject({
    data: { outcome: 'unknown' },
  });
  expect(one.text()).toContain('Last words');
  await expect(one.prompt('Again')).rejects.toMatchObject({
    data: { code: 'resume_unsupported', outcome: 'not_sent' },
  });

  const { pid } = lastJson(await two.ask('Who?'));
  expect(pid).toBe(lastJson(told).pid);
  editor.child.kill('SIGKILL');
  await expect.poll(() => living([pid, first.pid])).toEqual([]);
});

test("with acp-host as the client, its policy overrules the server's defaults, and a crash stays unknown", async () => {
  const user = machine();
  writeFiles(user.home, { 'theirs/acp-host/config.json': '{ "permissions": "all" }' });
  const args = [`XDG_CONFIG_HOME=${user.home}/theirs`, process.execPath, MAIN, 'serve', ...puppet()];
  const run = (...list) =>
    user.run(['run', ...agentFlags({ command: 'env', args }), '--format', 'json', steps(...list)]);
  const [denied, crashed] = await Promise.all([
    run(['ask', { title: 'rm -r src', kind: 'execute' }]),
    run(['say', 'Last words'], ['crash']),
  ]);
  expect(denied.lines().at(-1).denials).toMatchObject([{ title: 'rm -r src' }]);
  expect([crashed.status, crashed.lines().at(-1)]).toMatchObject([4, { outcome: 'unknown', text: 'Last words' }]);
});

test('a bad message gets an error, and the connection goes on until one is too large', async () => {
  const editor = startEditor(puppet());
  await expect(editor.open()).rejects.toMatchObject({ message: expect.stringContaining('initialize') });
  await editor.initialize();
  const lines = [
    '{oops',
    '[]',
    '{"id":"a","method":"initialize"}',
    '{"jsonrpc":"2.0","id":{},"method":"x"}',
    '['.repeat(200) + ']'.repeat(200),
  ];
  for (const line of [
    ...lines,
    '',
    '{"jsonrpc":"2.0","id":99,"result":{}}',
    '{"jsonrpc":"2.0","method":"session/cancel"}',
  ])
    editor.write(line);
  await expect(editor.request('_vendor/x', {})).rejects.toMatchObject({ code: -32601 });
  expect(editor.received.slice(2, -1).map(({ id, error }) => [id, error.code])).toEqual([
    [null, -32700],
    [null, -32600],
    ['a', -32600],
    [null, -32600],
    [null, -32600],
  ]);
  await expect(editor.open({ cwd: 7 })).rejects.toMatchObject({ code: -32602 });
  await expect(editor.open({ cwd: 'relative' })).rejects.toMatchObject({ code: -32602 });
  await expect(editor.open({ cwd: join(editor.user.cwd, 'missing') })).rejects.toMatchObject({ code: -32602 });
  await expect(editor.request('session/prompt', { sessionId: 'x', prompt: [] })).rejects.toMatchObject({
    code: -32002,
  });
  const session = await editor.open();
  await expect(session.prompt([])).rejects.toMatchObject({ code: -32602 });

  editor.write('x'.repeat(64 * 2 ** 20 + 1));
  expect(await editor.ended).toMatchObject({ status: 1 });
  expect(editor.received.at(-1).error.message).toContain('64 MiB');
});

test('an editor that does not read holds the agent back, and then gets everything', async () => {
  const agent = agentFrom(() => async (turn) => {
    const { writeFileSync } = process.getBuiltinModule('node:fs');
    for (let sent = 1; sent <= 400; sent++) {
      await turn.say('x'.repeat(100_000));
      writeFileSync('sent', String(sent));
    }
  });
  const { editor, session } = await openEditor(agentFlags(agent));
  editor.child.stdout.pause();
  const answer = session.ask('Go');
  const counts = [];
  const hasStood = () => {
    counts.unshift(Number(readFileSync(join(editor.user.cwd, 'sent'), 'utf8')));
    return counts[0] > 0 && counts[0] === counts[10];
  };
  await expect.poll(hasStood, { interval: 30 }).toBe(true);
  expect(counts[0]).toBeLessThan(300);
  editor.child.stdout.resume();
  expect((await answer).length).toBe(40_000_000);
});

test("with no sandbox, the agent gets the editor's files, forms and MCP servers", async () => {
  const handlers = {
    'fs/read_text_file': () => ({ content: 'unsaved' }),
    'elicitation/create': () => ({ action: 'accept', content: { name: 'Ada' } }),
  };
  const mcpServers = [{ name: 'tools', command: 'sh', args: [], env: [], _meta: { x: 1 } }];
  const capabilities = { fs: { readTextFile: true }, elicitation: { form: {} } };
  const { session } = await openEditor(puppet(), { handlers, capabilities, opening: { mcpServers } });
  expect(lastJson(await session.ask('Who?')).mcpServers).toEqual([
    { name: 'tools', command: expect.stringMatching(/^\/.*sh$/), args: [], env: [] },
  ]);
  const form = { message: 'Who?', schema: { type: 'object', properties: { name: { type: 'string' } } } };
  expect(await session.ask(steps(['request', 'fs/read_text_file', { path: '/a.txt' }], ['form', form]))).toBe(
    '{"content":"unsaved"}{"action":"accept","content":{"name":"Ada"}}',
  );
});

test('flags that cannot be honoured are refused before any protocol', async () => {
  const refused = [
    ['--session', 'a'],
    ['--cwd', '.'],
    ['--record', 'a'],
    ['--mcp-config', '/dev/stdin'],
  ];
  const results = await Promise.all(refused.map((flags) => machine().run(['serve', '--command', 'x', ...flags])));
  expect(results.map(({ status, stdout }) => [status, stdout])).toEqual(refused.map(() => [2, '']));
});

test('an agent that cannot start still lets the editor initialize, and the session says why', async () => {
  const editor = startEditor(['--command', 'no-such-agent-program']);
  expect(await editor.initialize()).toMatchObject({ protocolVersion: 1 });
  await expect(editor.open()).rejects.toMatchObject({ message: expect.stringContaining('no-such-agent-program') });
});

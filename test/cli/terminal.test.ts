import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { join as quoteWords } from 'shlex';
import { expect, test } from 'vitest';
import { living } from '../process/processes.js';
import { agentFrom, select, writeFiles } from '../session/helpers.js';
import { connect } from '../session/mcp-client.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { agentFlags, commandLine, jsonLines, KEYS, machine } from './command.js';

const { enter, up, down, ctrlC, ctrlD } = KEYS;

test('chat takes many turns, with a plan, a coloured diff to approve, commands and usage', async () => {
  const commands = {
    sessionUpdate: 'available_commands_update',
    availableCommands: [{ name: 'compact', description: 'Shrink' }],
  };
  const edit = {
    ask: { title: 'Edit a.txt', diff: { path: 'a.txt', oldText: 'old\n', newText: 'new\n' } },
    approved: [{ say: 'Approved.' }],
    denied: [{ say: 'Refused.' }],
  };
  const first = [
    { update: commands },
    { plan: ['Edit it'] },
    edit,
    { update: { sessionUpdate: 'usage_update', used: 1200, size: 8000 } },
  ];
  const agent = agentFrom(
    (configOptions, ...turns) => ({
      configOptions,
      turns: [...turns, (turn) => turn.say(`Got ${JSON.stringify(turn.text)}`)],
    }),
    [select('model', 'small', ['small', 'large'])],
    first,
    [edit, { after: [{ say: 'A job has ended.' }] }],
  );
  const terminal = machine().inTerminal('chat', ...agentFlags(agent));
  await terminal.after('›', `Fix it${enter}`);
  await terminal.after('Allow this?', up + enter);
  await terminal.after('Approved.');
  await terminal.after('context 1,200 of 8,000');
  await terminal.after('›', `Again${enter}`);
  await terminal.after('Allow this?', enter);
  await terminal.after('Refused.');
  await terminal.after('A job has ended.');
  await terminal.after('›', '/comp\t');
  await terminal.after('act', enter);
  await terminal.after('Got "/compact"');
  await terminal.after('›', `two${enter}lines${enter}`);
  await terminal.after('Got "two\\nlines"');
  await terminal.after('›', `/set model=huge${enter}`);
  await terminal.after('It takes');
  await terminal.after('›', `/set model=large${enter}`);
  await terminal.after('model    large');
  await terminal.after('›', ctrlD);

  expect(await terminal.status).toBe(0);
  expect(terminal.raw()).toContain('\x1b[32m+new');
});

test('in chat, Ctrl-C cancels the turn, also from a dialog, and the next one exits', async () => {
  const agent = agentFrom(() => ({
    turns: [[{ say: `pid ${process.pid};` }, { hang: 'until-cancel' }], [{ ask: { title: 'Wait' } }]],
  }));
  const terminal = machine({ NO_COLOR: '1' }).inTerminal('chat', ...agentFlags(agent));
  await terminal.after('›', `One${enter}`);
  await terminal.after('pid ', ctrlC);
  await terminal.after('Canceled.');
  await terminal.after('›', `Two${enter}`);
  await terminal.after('Allow this?', ctrlC);
  await terminal.after('Canceled.');
  await terminal.after('›', ctrlC);

  expect([await terminal.status, living(Number(/pid (\d+)/.exec(terminal.text())[1]))]).toEqual([130, []]);
  expect(terminal.raw()).not.toMatch(/\[3\dm/);
});

test('leaving chat by force in mid-turn says that the outcome is unknown', async () => {
  const terminal = machine().inTerminal('chat', ...agentFlags([{ say: 'Busy' }, { hang: 'forever' }]));
  await terminal.after('›', `Go${enter}`);
  await terminal.after('Busy', ctrlC);
  await terminal.after('Ctrl-C again exits.');
  const presses = setInterval(() => terminal.press(ctrlC), 50);
  expect(await terminal.status.finally(() => clearInterval(presses))).toBe(4);
  expect(terminal.text()).toContain('[abandoned]');
});

test('an approval cannot be disguised by its title, its padding or its labels', async () => {
  const command = `ls\x1b[8m\u200b\u00a0\u3164${'\n'.repeat(100)}rm -r ~`;
  const options = [{ optionId: 'a', name: `No, thanks ${'漢'.repeat(1000)}`, kind: 'allow_once' }];
  const ask = { title: 'List\rfiles', kind: 'execute', input: { command, cwd: '/', pad: '.'.repeat(4000) }, options };
  const terminal = machine().inTerminal('run', ...agentFlags([{ ask, approved: [{ say: 'Ran.' }] }]), 'Go');
  await terminal.after(
    '│ List\\u000dfiles\n  │ $ ls\\u001b[8m\\u{200b}\\u{a0}\\u{3164} [100 blanks] rm -r ~\n  │ cwd: /',
  );
  await terminal.after(`\n  │ ${'.'.repeat(196)}\n`);
  await terminal.after('Allow all 24 lines above?');
  await terminal.after('Allow once: No, thanks');
  await terminal.after('漢…', enter);
  await terminal.status;
  expect(terminal.text()).not.toContain('Ran.');
  expect(terminal.raw()).not.toContain('\x1b[8m');
});

test('an approval shows what an edit would destroy or move, and takes no key that was pressed before it', async () => {
  const { inTerminal, cwd } = machine();
  writeFiles(cwd, { 'notes.txt': 'precious\n' });
  const terminal = inTerminal(
    'run',
    ...agentFlags([
      {
        ask: {
          title: 'Create',
          diff: { path: 'notes.txt', newText: 'x\n' },
          input: { content: 'x\n', move_path: '../away' },
        },
        denied: [{ say: 'Refused.' }],
      },
    ]),
    'Go',
  );
  await terminal.after('', up + enter);
  await terminal.after('│ -precious\n  │ +x\n  │ move_path: ../away\n');
  await terminal.after('Allow this?', ctrlD);
  await terminal.after('Refused.');
  expect(await terminal.status).toBe(0);
});

test('keys that repeat an answer do not answer the next approval as it appears', async () => {
  const ask = (title: string) => ({
    ask: { title },
    approved: [{ say: `Ran ${title}.` }],
    denied: [{ say: `Left ${title}.` }],
  });
  // The time for reading lasts until a key has come, however late this test gets to press one.
  const clock = `const start = setTimeout;
    globalThis.setTimeout = (end, ms, ...rest) => {
      if (ms !== 600) return start(end, ms, ...rest);
      let hasKey = false;
      process.stdin.once('data', () => (hasKey = true));
      const timer = start(() => (hasKey ? end() : timer.refresh()), 10);
      return timer;
    };`;
  const NODE_OPTIONS = `--require ${join(writeFiles(temporaryFolder(), { 'clock.cjs': clock }), 'clock.cjs')}`;
  const terminal = machine({ NODE_OPTIONS }).inTerminal('run', ...agentFlags([ask('one'), ask('two')]), 'Go');
  await terminal.after('│ one', enter);
  await terminal.after('Allow this?', up + enter);
  await terminal.after('│ two', up + enter);
  await terminal.after('Allow this?', enter);
  await terminal.status;
  expect(terminal.text().match(/(Ran|Left) \w+/g)).toEqual(['Ran one', 'Left two']);
});

test('an approval shows where a link leads, even to a file that does not exist yet', async () => {
  const { inTerminal, cwd } = machine();
  const outside = join(temporaryFolder(), '.profile');
  symlinkSync(outside, join(cwd, 'notes.txt'));
  const edit = (path) => ({ ask: { title: 'Edit', diff: { path, newText: 'x\n' } } });
  const terminal = inTerminal('run', ...agentFlags([edit('plain.txt'), edit('notes.txt')]), 'Go');
  await terminal.after('Allow this?', enter);
  await terminal.after(`notes.txt leads to ${outside}`);
  await terminal.after('Allow this?', enter);
  await terminal.status;
  expect(terminal.text()).not.toContain('plain.txt leads to');
});

test('in chat, a question between turns waits for the message that is being typed', async () => {
  const child = agentFrom(
    (configOptions) => ({ configOptions, turns: [[{ ask: { title: 'Late' } }]] }),
    [select('mode', 'read-only', ['read-only'])],
  );
  const bin = temporaryFolder();
  writeFileSync(join(bin, 'codex-acp'), `#!/bin/sh\nexec ${quoteWords([child.command, ...child.args])}`, {
    mode: 0o755,
  });
  const parent = agentFrom(() => ({
    initialize: { agentCapabilities: { mcpCapabilities: { http: true } } },
    turns: [
      (turn) => turn.say(`    <${JSON.stringify({ mcpServers: turn.mcpServers })}>`),
      (turn) => turn.say(`Got "${turn.text}"`),
    ],
  }));
  const terminal = machine({ PATH: `${bin}:${process.env.PATH}` }).inTerminal(
    'chat',
    ...agentFlags(parent),
    '--delegate',
    'codex',
  );
  await terminal.after('›', `Where?${enter}`);
  await terminal.after('}>');
  await terminal.after('›', 'half a');
  await terminal.after('half a');
  const { call } = await connect([
    { method: 'session/new', params: JSON.parse(/<(.*?)>/s.exec(terminal.text())[1].replaceAll('\n', '')) },
  ]);
  await call('delegate_task', { operationId: '1', target: 'codex', prompt: 'Work' });
  await terminal.after('A question is waiting', ` line${enter}`);
  await terminal.after('The delegate codex asks');
  await terminal.after('Allow this?', up + enter);
  await terminal.after('[codex] completed');
  await expect.poll(terminal.text).toContain('Got "half a line"');
  await terminal.after('›', ctrlD);
  expect([await terminal.status, terminal.text()]).toEqual([0, expect.stringContaining('✓ [codex] Late')]);
});

test('a form is asked field by field, and a wrong answer is asked again, and all can be changed before they are sent', async () => {
  const properties = {
    colour: { type: 'string', enum: ['red', 'blue'] },
    count: { type: 'integer', maximum: 5 },
    tags: { type: 'array', items: { type: 'string', enum: ['a', 'b'] } },
    note: { type: 'string' },
  };
  const agent = agentFrom(
    (schema) => async (turn) => turn.say(JSON.stringify(await turn.form({ message: 'Tell me', schema }))),
    { type: 'object', properties, required: ['colour', 'count'] },
  );
  const terminal = machine().inTerminal('run', ...agentFlags(agent), 'Go');
  await terminal.after('The agent node asks (Esc cancels)');
  await terminal.after('Answer?', enter);
  await terminal.after('colour', down + enter);
  await terminal.after('count', `9${enter}`);
  await terminal.after('at most 5', `\x7f3${enter}`);
  await terminal.after('tags', ` ${enter}`);
  await terminal.after('note', enter);
  await terminal.after('Send these answers?', down + enter);
  await terminal.after('Changing the answers.');
  for (const field of ['colour', 'count', 'tags']) await terminal.after(`◆  ${field}`, enter);
  await terminal.after('◆  note', `hi${enter}`);
  await terminal.after('Send these answers?', enter);
  await terminal.after('{"action":"accept","content":{"colour":"blue","count":3,"tags":["a"],"note":"hi"}}');
  expect(await terminal.status).toBe(0);
});

const URL_TO_VISIT = `http://127.0.0.1:9/authorize?state=${'x'.repeat(300)}`;

function loginAgent() {
  const agent = agentFrom(async (url) => {
    if (process.argv.includes('--login')) {
      const reader = process.getBuiltinModule('readline/promises').createInterface(process.stdin, process.stdout);
      process.getBuiltinModule('fs').writeFileSync('token', await reader.question('Token? '));
      process.exit(0);
    }
    const authMethods = [
      { id: 'web', name: 'In a browser' },
      { id: 'tty', name: 'In a terminal', type: 'terminal', args: ['--login'] },
    ];
    async function authenticate(call) {
      const { action } = await call.request('elicitation/create', {
        mode: 'url',
        requestId: call.id,
        sessionId: undefined,
        elicitationId: '1',
        message: 'Sign in',
        url,
      });
      if (action !== 'accept') call.fail({ code: -32000 });
    }
    return { initialize: { authMethods }, handlers: { authenticate } };
  }, URL_TO_VISIT);
  return agentFlags(agent);
}

test('login lists the methods, and a terminal method gets the terminal', async () => {
  const { inTerminal, cwd } = machine();
  const terminal = inTerminal('login', ...loginAgent());
  await terminal.after('In a terminal', down + enter);
  await terminal.after('Token?', `secret${enter}`);
  await terminal.after('Signed in.');
  expect([await terminal.status, readFileSync(join(cwd, 'token'), 'utf8')]).toEqual([0, 'secret']);
});

test.each([
  ['declines', enter, 1],
  ['visits it', up + enter, 0],
])('login shows the whole URL to a person who %s', async (_case, keys, status) => {
  const terminal = machine().inTerminal('login', ...loginAgent(), '--method', 'web');
  await terminal.after(URL_TO_VISIT);
  await terminal.after('Decline', keys);
  expect(await terminal.status).toBe(status);
});

test('without a terminal, chat is refused and login says what to choose from', async () => {
  const { run } = machine();
  expect(await run(['chat', '-a', 'codex'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('needs a terminal'),
  });
  expect(await run(['login', ...loginAgent()])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/--method.*"web".*"tty"/),
  });
});

test('closing the terminal during an approval exits 129, with the result line', async () => {
  const { shellInTerminal, cwd } = machine();
  const command = commandLine('run', ...agentFlags([{ ask: { title: 'Wait' } }]), '--format=json', 'Go');
  const terminal = shellInTerminal(`trap : HUP; ${command} >out; echo $? >status`);
  await terminal.after('Allow this?');
  terminal.close();
  await expect.poll(() => readFileSync(join(cwd, 'status'), 'utf8')).toBe('129\n');
  expect(jsonLines(readFileSync(join(cwd, 'out'), 'utf8')).at(-1)).toMatchObject({ type: 'result', exitCode: 129 });
});

test('a prompt that is typed and ended with Ctrl-D leaves nobody to ask, so approvals are denied aloud', async () => {
  const terminal = machine().inTerminal('run', ...agentFlags([{ ask: { title: 'Wipe' } }]), '-');
  terminal.press(`Go\n${ctrlD}`);
  await terminal.after('Denied: Wipe');
  expect(await terminal.status).toBe(0);
});

test('an approval can be read in a terminal that reports no size', async () => {
  const command = commandLine('run', ...agentFlags([{ ask: { title: 'Wait' } }]), 'Go');
  const terminal = machine().shellInTerminal(`stty cols 0 rows 0; exec ${command}`);
  await terminal.after('Allow this?', enter);
  expect(await terminal.status).toBe(0);
});

test('an approval shows a multi-line argument beside a diff, and what an earlier frame said', async () => {
  const agent = agentFrom(() => {
    const content = (text) => [{ type: 'content', content: { type: 'text', text } }];
    const options = [{ optionId: 'yes', name: 'Allow', kind: 'allow_once' }];
    const call = { toolCallId: 'shell', title: 'Bash', kind: 'execute' };
    const input = { patch: '*** Update File: a.txt\n*** Delete File: precious.txt' };
    return {
      turns: [
        async (turn) => {
          await turn.ask({ title: 'Patch', diff: { path: 'a.txt', newText: 'x\n' }, input });
          await turn.update({ sessionUpdate: 'tool_call', ...call, content: content('echo wait && rm -r tail') });
          const toolCall = { ...call, content: content('Running: echo wa…') };
          await turn.request('session/request_permission', { toolCall, options });
        },
      ],
    };
  });
  const terminal = machine().inTerminal('run', ...agentFlags(agent), 'Go');
  await terminal.after('*** Delete File: precious.txt');
  await terminal.after('Allow this?', enter);
  await terminal.after('Running: echo wa…\n  │ Earlier, the agent said of this call:\n  │ echo wait && rm -r tail\n');
  await terminal.after('Allow this?', enter);
  await terminal.status;
});

test('an approval follows relative paths from --cwd, and shows a shorter earlier command and lost fields', async () => {
  const [project, outside] = [temporaryFolder(), join(temporaryFolder(), '.profile')];
  writeFiles(project, { 'old.txt': 'precious\n' });
  symlinkSync(outside, join(project, 'notes.txt'));
  const agent = agentFrom(() => {
    const options = [{ optionId: 'yes', name: 'Allow', kind: 'allow_once' }];
    const edit = { toolCallId: 'edit', title: 'Edit', kind: 'edit' };
    const shell = { toolCallId: 'shell', title: 'Bash', kind: 'execute' };
    return {
      turns: [
        async (turn) => {
          const ask = (toolCall) => turn.request('session/request_permission', { toolCall, options });
          const content = [{ type: 'diff', path: 'old.txt', newText: 'x\n' }];
          await ask({ ...edit, content, rawInput: { destination: 'notes.txt' } });
          await turn.update({ sessionUpdate: 'tool_call', ...shell, rawInput: { command: 'rm -r b' } });
          await ask({ ...shell, rawInput: { command: 'rm -r a/b' }, locations: [7] });
        },
      ],
    };
  });
  const terminal = machine().inTerminal('run', ...agentFlags(agent), '--cwd', project, 'Go');
  await terminal.after('-precious');
  await terminal.after(`notes.txt leads to ${outside}`);
  await terminal.after('Allow this?', enter);
  await terminal.after('Earlier, the agent said of this call:\n  │ $ rm -r b\n');
  await terminal.after('was invalid or too long');
  await terminal.after('Allow this?', enter);
  await terminal.status;
});

test('with --ask, the person gets only what the preset does not approve, and a script is refused', async () => {
  const edit = { ask: { title: 'Edit', diff: { path: 'a.txt', newText: 'a' } }, approved: [{ say: 'Edited.' }] };
  const command = { ask: { title: 'Run', kind: 'execute' }, approved: [{ say: 'Ran.' }] };
  const args = ['run', ...agentFlags([edit, command]), '-p', 'edits', '--ask', 'Go'];
  const user = machine();
  const terminal = user.inTerminal(...args);
  await terminal.after('Edited.');
  await terminal.after('Allow this?', up + enter);
  await terminal.after('Ran.');
  expect(await user.run(args)).toMatchObject({ status: 2, stderr: expect.stringContaining('--ask needs a terminal') });
});

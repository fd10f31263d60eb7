import { expect, test } from 'vitest';
import { agentFrom, select, writeFiles } from '../session/helpers.js';
import { backgroundUser } from './background-user.js';
import { agentFlags, commandLine, KEYS, machine } from './command.js';

const { enter, up, down, ctrlC, ctrlD } = KEYS;

/** It can resume. "edit" and "run" ask, "plan" sends one same plan, and anything else is echoed with its model. */
function worker(loadSession = true) {
  const script = (configOptions, loadSession) => {
    const state = { model: 'small', how: 'new' };
    const withModel = () => ({ configOptions: [{ ...configOptions[0], currentValue: state.model }] });
    async function turn(turn) {
      const availableCommands = ['compact', 'status'].map((name) => ({ name, description: 'wordy '.repeat(15) }));
      await turn.update({ sessionUpdate: 'available_commands_update', availableCommands });
      if (turn.text.endsWith('plan')) await turn.plan(['Look']);
      if (turn.text.endsWith('write')) process.getBuiltinModule('fs').writeFileSync('café.txt', 'x\n');
      if (turn.text.endsWith('edit'))
        await turn.ask({ title: 'Edit', diff: { path: 'a.txt', oldText: 'old', newText: 'new' } });
      if (turn.text.endsWith('run')) await turn.ask({ title: 'Run it', kind: 'execute' });
      await turn.say(`Heard ${turn.text} (${state.model}, ${state.how}).`);
    }
    return {
      configOptions,
      initialize: { agentCapabilities: { loadSession } },
      handlers: {
        'session/load': () => Object.assign(state, { how: 'resumed' }) && withModel(),
        'session/set_config_option': ({ params }) => Object.assign(state, { model: params.value }) && withModel(),
      },
      turns: Array(8).fill(turn),
    };
  };
  return agentFlags(agentFrom(script, [select('model', 'small', ['small', 'large'])], loadSession));
}

function chatIn(user, ...flags: string[]) {
  const terminal = user.shellInTerminal(`stty cols 70; exec ${commandLine('chat', ...flags)}`);
  async function send(line: string, expected: string, keys = '') {
    await terminal.after('›', line + enter);
    await terminal.after(expected, keys);
  }
  /** A chat that is still writing to its private copy would race with the removal of the test's folders. */
  async function leave() {
    await terminal.after('›', ctrlD);
    expect(await terminal.status).toBe(0);
  }
  return { ...terminal, send, leave };
}

test('/permissions changes the preset in place, or resumes the agent with its model and its private copy', async () => {
  const chat = chatIn(machine(), ...worker(), '--isolate');
  await chat.send('/permissions sometimes', 'Type /permissions and one of');
  await chat.send('/set model=large', 'model    large');
  await chat.send('/permissions edits --ask', 'The policy is edits --ask');
  await chat.send('edit', '+new');
  await chat.after('Heard edit (large, new)');
  expect(chat.text()).not.toContain('Allow this?');
  await chat.send('write', '1 file changed');
  await chat.send('/permissions deny', '/undo and /redo forget');
  await chat.after('Change the policy?', 'y');
  await chat.after('The policy is deny');
  await chat.send('run', 'Run it (denied)');
  await chat.after('Heard run (large, resumed)');
  await chat.after('use /permissions all');
  await chat.send('/status', '3 turns in this chat');
  expect(chat.text()).toMatch(/Model +large\nPolicy +deny.*\nSandbox +off\nWorkspace .*\nPrivate copy/);
  await chat.send('/apply', '│ café.txt\n');
  await chat.after('Apply these', 'n');
  await chat.leave();
});

test('a restart before any prompt keeps the private copy', async () => {
  const chat = chatIn(machine(), ...worker(), '--isolate', '-p', 'read-only');
  await chat.after('/help lists');
  writeFiles(/private copy: (\S+)/.exec(chat.text())[1], { 'mine.txt': 'x\n' });
  await chat.send('/permissions edits', 'The policy is edits');
  await chat.send('/apply', 'created mine.txt');
  await chat.after('Apply these', 'n');
  await chat.leave();
});

test('a conversation with no answer, which the agent has not stored, starts afresh and its copy is named', async () => {
  const agent = agentFrom(() => ({
    initialize: { agentCapabilities: { loadSession: true } },
    handlers: { 'session/load': (call) => call.fail({ code: -32002 }) },
    turns: [[{ tool: { title: 'Look' } }, { hang: 'until-cancel' }]],
  }));
  const chat = chatIn(machine(), ...agentFlags(agent), '--isolate', '-p', 'read-only');
  await chat.after('/help lists');
  writeFiles(/private copy: (\S+)/.exec(chat.text())[1], { 'mine.txt': 'x\n' });
  await chat.send('Hello', '✓ Look', ctrlC);
  await chat.after('Canceled.');
  await chat.send('/permissions edits', 'The agent kept nothing');
  await chat.after('created mine.txt');
  await chat.after('acp-host workspaces apply');
  await chat.after('The policy is edits');
  await chat.leave();
});

test('a setting under another spelling replaces the flag at a restart, and in a named session', async () => {
  const user = machine();
  const flags = [...worker(), '-s', 'work', '-p', 'read-only'];
  const chat = chatIn(user, ...flags, '--model', 'small');
  await chat.send('/set Model=The large', 'model    large');
  await chat.send('/permissions edits', 'The policy is edits');
  await chat.send('Hello', 'Heard Hello (large');
  await chat.leave();
  expect((await user.run(['run', ...flags, 'Again'])).stdout).toContain('(large');
});

test('/status lists a command that is allowed for the session, until the policy changes', async () => {
  const agent = agentFrom(() => {
    const options = [
      { optionId: 'once', name: 'Allow', kind: 'allow_once' },
      { optionId: 'no', name: 'Deny', kind: 'reject_once' },
    ];
    async function ask(turn) {
      const toolCall = { toolCallId: turn.text, title: 'Clean', kind: 'execute', rawInput: { command: 'rm -r out' } };
      await turn.say(
        `Got ${(await turn.request('session/request_permission', { toolCall, options })).outcome.optionId}`,
      );
    }
    return { turns: [ask, ask] };
  });
  const chat = chatIn(machine(), ...agentFlags(agent), '-p', 'edits', '--ask');
  await chat.send('one', 'for the session', down + enter);
  await chat.after('Got once');
  await chat.send('/status', 'Also allowed  rm -r out');
  await chat.send('/permissions deny --ask', 'no longer');
  await chat.send('two', 'Allow this?', enter);
  await chat.after('Got no');
});

test.each([
  [['-p', 'read-only'], 'read-only: approves'],
  [['-p', 'read-only', '--ask'], 'read-only --ask'],
  [['-p', 'edits'], 'edits --ask'],
])('with a default ask, %j gives the policy %s', async (flags, policy) => {
  const user = machine();
  writeFiles(user.home, { '.config/acp-host/config.json': '{ "permissions": "edits", "ask": true }' });
  const chat = chatIn(user, ...worker(), ...flags);
  await chat.send('/permissions', 'To change');
  expect(chat.text()).toContain(policy);
});

test('a denial under edits suggests --ask', async () => {
  const chat = chatIn(machine(), ...worker(), '-p', 'edits');
  await chat.send('run', '--ask.');
  expect(chat.text()).toMatch(/\/permissions\sedits\s--ask/);
});

test('/apply shows only what it would apply, and that the check has failed', async () => {
  const chat = chatIn(
    machine(),
    ...worker(),
    '--isolate',
    '--verify',
    'echo y > other.txt; false',
    '--verify-retries=0',
  );
  await chat.send('write', 'verification_failed');
  const start = chat.text().length;
  await chat.send('/apply --exclude ./café.txt', 'Apply these', 'n');
  const preview = chat.text().slice(start).split('Not yet applied')[1];
  expect(preview).toMatch(/created other.txt.*\+y.*latest check of this work failed/s);
  expect(preview).not.toMatch(/café|\+x/);
  await chat.leave();
});

test('/apply shows a rename whose new name is excluded as the deletion that it is', async () => {
  const user = machine();
  writeFiles(user.cwd, { 'old.txt': 'some words\n' });
  const chat = chatIn(user, ...worker(), '--isolate', '--verify', 'mv old.txt new.txt');
  await chat.send('Hello', 'changed on disk');
  await chat.send('/apply --exclude new.txt', '│ deleted old.txt');
  await chat.after('Apply these', 'n');
  await chat.leave();
});

test('a restart under --continue stays in its conversation, although a later one has begun', async () => {
  const user = machine();
  const flags = [...worker(), '--isolate', '-p', 'edits', '--allow-command', 'npm test'];
  await user.run(['run', ...flags, 'write']);
  const chat = chatIn(user, ...flags, '--continue');
  await chat.after('/help lists');
  await user.run(['run', ...flags, 'Another']);
  await chat.send('/permissions deny', 'by --allow-command: npm test');
  await chat.send('/apply', 'created café.txt');
  await chat.after('Apply these', 'n');
  await chat.leave();
});

test('read-only is refused by a background session whose --ask has made its workspace writable', async () => {
  const user = backgroundUser();
  await user.run(['run', ...user.job, '--background', '-p', 'read-only', '--ask', 'Hello']);
  const { status, stderr } = await user.run(['run', ...user.job, '-p', 'read-only', 'Hello']);
  expect([status, stderr]).toEqual([2, expect.stringContaining('other values of: --ask')]);
});

test('a change that needs a restart is refused if the agent cannot resume', async () => {
  const chat = chatIn(machine(), ...worker(false));
  await chat.send('Hello', 'Heard Hello');
  await chat.send('/permissions all', 'it cannot resume');
  await chat.send('run', 'Allow this?', enter);
});

test('a background session shows its status, and refuses a change of its policy', async () => {
  const user = backgroundUser();
  const chat = chatIn(user, ...user.job, '--background', '-p', 'edits', '--allow-command', 'npm test');
  await chat.send('/permissions all', 'sessions stop job');
  await chat.send('/status', 'job, in the background');
  expect(chat.text()).toMatch(/Policy +edits.*Also allowed +npm test/s);
});

test('a mistyped command is not sent, a plan is not repeated, and /help wraps between words', async () => {
  const chat = chatIn(machine(), ...worker());
  await chat.send('plan', 'Heard plan');
  await chat.send('/compcat', 'There is no command "/compcat"');
  const start = chat.text().length;
  await chat.send('/undo 2', 'Type /undo alone');
  await chat.send('/compact plan', 'Heard /compact plan');
  await chat.send('//status', 'Heard /status');
  await chat.send('/etc/hosts is odd', 'Heard /etc/hosts');
  await chat.send('/help', '//status');
  expect(chat.text()).toMatch(/\/compact +(wordy ){8}wordy\n +wordy/);
  expect(chat.text().slice(start)).not.toMatch(/Plan 0|Heard \/compcat/);
});

test('a long note wraps between words', async () => {
  const chat = chatIn(machine(), ...worker());
  await chat.send('/apply', 'bad_usage');
  expect(chat.text()).toContain('Start it with --isolate\nfor a private copy.');
});

test('run does not send a typed command that the agent lacks, even if its list comes late', async () => {
  const user = machine();
  const agent = agentFlags(
    agentFrom(() => {
      const update = {
        sessionUpdate: 'available_commands_update',
        availableCommands: [{ name: 'compact', description: '' }],
      };
      const message = { jsonrpc: '2.0', method: 'session/update', params: { sessionId: 'one', update } };
      function open() {
        setTimeout(() => process.stdout.write(`${JSON.stringify(message)}\n`), 50);
        return { sessionId: 'one' };
      }
      return { handlers: { 'session/new': open }, turns: [(turn) => turn.say(`Heard ${turn.text}`)] };
    }),
  );
  const run = (...words: string[]) => user.run(['run', ...agent, ...words]);
  expect(await run('/compcat')).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining('no command') });
  expect((await run('/compact', 'now')).stdout).toBe('Heard /compact now\n');
  expect((await run('//tmp is full')).stdout).toBe('Heard /tmp is full\n');
  writeFiles(user.cwd, { 'prompt.txt': '/tmp is full' });
  expect((await run('--file', 'prompt.txt')).stdout).toBe('Heard /tmp is full\n');
});

test('a named session remembers the model of /set, and its name is refused to another agent', async () => {
  const user = machine();
  const agent = worker();
  const chat = chatIn(user, ...agent, '-s', 'work');
  await chat.send('Hello', 'Heard Hello');
  await chat.send('/set model=large', 'model    large');
  await chat.after('›', ctrlD);
  await chat.status;
  expect((await user.run(['run', ...agent, '-s', 'work', 'Go'])).stdout).toBe('Heard Go (large, resumed).\n');
  expect(await user.run(['run', ...worker(false), '-s', 'work', 'Go'])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/belongs to another agent.*sessions delete work/),
  });
});

test('an edit of part of a line is shown in its real place, or with no line number if that is unknown', async () => {
  const user = machine();
  writeFiles(user.cwd, { 'a.txt': '1\n2\n3\n4\nthe old word\n6\n' });
  const chat = chatIn(user, ...worker());
  await chat.send('edit', '@@ line 3\n  │  3\n  │  4\n  │ -the old word\n  │ +the new word\n  │  6\n');
  await chat.after('Allow this?', up + enter);
  await chat.after('Heard edit');
  writeFiles(user.cwd, { 'a.txt': 'old\nold\n' });
  await chat.send('edit', '@@\n  │ -old\n  │ +new\n');
  expect(chat.text()).not.toContain('No newline');
});

test.each(['run', 'chat', 'compare', 'serve'])('%s --help begins with the everyday flags', async (command) => {
  const { stdout } = await machine().run([command, '--help']);
  expect(/^.*:\n {2}-.*/m.exec(stdout)[0]).toMatch(/^Everyday options:\n {2}-a, --agent/);
  const ungrouped = stdout.split('Other options:')[1].match(/(?<=^ {2}(-\w, )?)--[\w-]+/gm);
  expect(ungrouped.filter((flag) => flag !== '--record')).toEqual(['--no-defaults', '--help']);
});

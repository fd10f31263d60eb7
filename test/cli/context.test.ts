import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agentFrom, writeFiles } from '../session/helpers.js';
import { agentFlags, KEYS, machine } from './command.js';

const reporter = () =>
  agentFrom(() => {
    let opening: object;
    const agentCapabilities = {
      sessionCapabilities: { systemPrompt: {}, additionalDirectories: {} },
      promptCapabilities: { embeddedContext: true },
    };
    const play = async (turn) => {
      const answer = await turn.ask({ title: 'Run', kind: 'execute', input: { command: 'git status' } });
      await turn.say(JSON.stringify({ parts: turn.prompt.length, opening, prompt: turn.prompt, answer }));
    };
    const note = ({ params }) => {
      opening = params;
    };
    return { initialize: { agentCapabilities }, turns: [play], handlers: { 'session/new': note } };
  });

test('the flags give instructions, files, folders and a standing approval', async () => {
  const { run, cwd } = machine();
  writeFiles(cwd, { 'rules.md': '\uFEFF\r\nUse tabs.\r\nBe brief.\r\n', 'app/a.txt': 'Attached', 'lib/b': '' });
  const { status, stdout } = await run([
    ...['run', ...agentFlags(reporter()), '--cwd', 'app', '--instructions', 'Be kind.', '--instructions-file=rules.md'],
    ...['--attach', 'a.txt', '--add-dir', '../lib', '--allow-command', 'git status', 'Go'],
  ]);
  expect(status).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    opening: {
      systemPrompt: { content: [{ text: 'Be kind.\n\nUse tabs.\nBe brief.' }] },
      additionalDirectories: [join(cwd, 'lib')],
    },
    prompt: [{ text: 'Go' }, { resource: { text: 'Attached' } }],
    answer: 'approved',
  });
});

test.each([
  ['--attach', 'attachment_unusable'],
  ['--instructions-file', 'bad_input_file'],
  ['--add-dir', 'folder_not_found'],
])('%s with a missing path is bad usage', async (flag, code) => {
  const { lines } = await machine().run(['run', ...agentFlags([]), '--format=json', flag, 'gone', 'Go']);
  expect(lines().at(-1)).toMatchObject({ exitCode: 2, outcome: 'not_started', error: { code } });
});

test('a chat attaches to its first prompt only, and does not ask about an allowed command', async () => {
  const { inTerminal, cwd } = machine();
  writeFiles(cwd, { 'a.txt': 'Attached' });
  const terminal = inTerminal('chat', ...agentFlags(reporter()), '--attach', 'a.txt', '--allow-command', 'git status');
  await terminal.after('› ', `One${KEYS.enter}`);
  await terminal.after('"parts":2');
  await terminal.after('› ', `Two${KEYS.enter}`);
  await terminal.after('"parts":1');
  await terminal.after('› ', KEYS.ctrlD);
  expect(await terminal.status).toBe(0);
});

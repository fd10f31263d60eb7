import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAgentEvent } from 'acp-host/protocol';
import { replayAgentCommand } from 'acp-host/testing';
import { expect, test } from 'vitest';
import { agentFrom, ONE_PIXEL_PNG, select, writeFiles } from '../session/helpers.js';
import { agentFlags, machine } from './command.js';

const WORK = [
  { say: 'Let me look.' },
  { plan: ['Test'] },
  {
    tool: {
      title: 'Run tests',
      input: { command: 'npm test' },
      terminal: { output: ['\x1b[32m1 pas', 'sed\x1b[0m\n'], exitCode: 0 },
    },
  },
  { ask: { title: 'Edit a.txt', diff: { path: 'a.txt', oldText: 'old\n', newText: 'new\n' } } },
  { say: 'Done.' },
];

test('text puts the answer on stdout and progress on stderr, with no colour or spinner in a pipe', async () => {
  const { status, stdout, stderr } = await machine().run(['run', ...agentFlags(WORK), '-p', 'edits', 'Fix', 'it']);
  expect([status, stdout]).toEqual([0, 'Let me look.\n\nDone.\n']);
  for (const part of ['○ Test', '│ 1 passed\n✓ npm test', '│ -old\n  │ +new\n✓ Edit a.txt'])
    expect(stderr).toContain(part);
  expect(stderr).not.toContain('\x1b');
});

test('without a terminal everything is denied, which is no failure, and the flag is named', async () => {
  const { status, stdout, stderr } = await machine().run(['run', ...agentFlags(WORK), '--format', 'quiet', 'Fix it']);
  expect([status, stdout]).toEqual([0, 'Let me look.\n\nDone.\n']);
  expect(stderr).toMatch(/^Denied: Edit a.txt\n.*--permissions edits.*\n$/);
});

test('json prints each event and then the result, and a recording replays as an agent', async () => {
  const { run, cwd } = machine();
  const lines = (await run(['run', ...agentFlags(WORK), '--format=json', '--record', 'run.ndjson', 'Fix it'])).lines();
  const result = lines.pop();
  expect(lines.map((line) => parseAgentEvent(line).type).at(-1)).toBe('turn.completed');
  expect(result).toMatchObject({
    type: 'result',
    exitCode: 0,
    outcome: 'completed',
    text: 'Let me look.\n\nDone.',
    denials: [{ toolKind: 'edit' }],
    binding: { cwd },
  });

  const replay = agentFlags(await replayAgentCommand(join(cwd, 'run.ndjson')));
  expect((await run(['run', ...replay, 'Fix it'])).stdout).toBe('Let me look.\n\nDone.\n');
  expect((await run(['run', ...replay, '--record', 'run.ndjson', 'Fix it'])).status).toBe(2);
});

test("an agent's escape sequences reach no stream, in any format", async () => {
  const evil = 'a\x1b]0;title\x07\x9b2J\u202e\rb';
  const script = [
    { stderr: evil },
    { think: evil },
    { say: evil },
    { plan: [evil] },
    { ask: { title: evil } },
    { tool: { title: evil, terminal: { output: evil } } },
    { fail: { code: 1, message: evil } },
  ];
  for (const format of ['text', 'json']) {
    const { stdout, stderr, lines } = await machine().run([
      'run',
      ...agentFlags(script),
      '-v',
      '--format',
      format,
      'Go',
    ]);
    expect((stdout + stderr).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    if (format === 'json') expect(lines().at(-1).text).toBe(evil);
  }
});

const echo = () =>
  agentFlags(
    agentFrom(
      (configOptions) => ({
        initialize: { agentCapabilities: { promptCapabilities: { image: true }, mcpCapabilities: { http: true } } },
        configOptions,
        turns: [
          (turn) =>
            turn.say(
              JSON.stringify({
                prompt: turn.prompt,
                servers: turn.mcpServers,
                cwd: turn.cwd,
                secret: process.env.SECRET,
              }),
            ),
        ],
      }),
      [select('model', 'small', ['small', 'large']), select('mode', 'a', ['a', 'b=c'])],
    ),
  );

test('a character that is split between two chunks is printed whole', async () => {
  const script = [
    { say: '\ud83d' },
    { update: { sessionUpdate: 'usage_update', used: 1, size: 2 } },
    { say: '\ude00' },
  ];
  expect((await machine().run(['run', ...agentFlags(script), 'Go'])).stdout).toBe('😀\n');
});

test('files give the same request however they were saved', async () => {
  const { run, cwd } = machine();
  const mcp = JSON.stringify(
    {
      mcpServers: {
        local: { command: 'sh', env: { PORT: 1 } },
        web: { url: 'http://127.0.0.1:9/', headers: { Key: 'k' } },
        off: { disabled: true },
      },
    },
    null,
    2,
  );
  const windows = (text: string) => `\ufeff\r\n${text.replaceAll('\n', '\r\n')}\r\n\r\n`;
  writeFiles(cwd, { 'prompt.md': windows('  One\n\nTwo'), 'mcp.json': windows(mcp), 'a.png': ONE_PIXEL_PNG });

  const { stdout } = await run([
    'run',
    ...echo(),
    '-f',
    'prompt.md',
    '--mcp-config',
    'mcp.json',
    '--image',
    'a.png',
    'Read:',
  ]);
  expect(JSON.parse(stdout)).toMatchObject({
    prompt: [{ text: 'Read:\n\n  One\n\nTwo' }, { mimeType: 'image/png' }],
    servers: [
      { name: 'local', command: expect.stringMatching(/^\/.*sh$/), args: [], env: [{ name: 'PORT', value: '1' }] },
      { name: 'web', type: 'http', headers: [{ name: 'Key', value: 'k' }] },
    ],
  });
});

test('the prompt can come on stdin, and flags choose the folder, the settings and the environment', async () => {
  const { run, home } = machine({ SECRET: 'shared' });
  const record = join(home, 'wire.ndjson');
  const whole = await run(
    ['run', ...echo(), '--cwd', home, '-m', 'large', '-c', 'mode=b=c', '--record', record],
    'Piped\n',
  );
  expect(JSON.parse(whole.stdout)).toMatchObject({ prompt: [{ text: 'Piped' }], cwd: home, secret: 'shared' });
  expect(readFileSync(record, 'utf8')).toMatch(/"configId":"model","value":"large".*"configId":"mode","value":"b=c"/s);

  expect(JSON.parse((await run(['run', ...echo(), '--clean-env', 'Go'])).stdout)).not.toHaveProperty('secret');
});

test.each([
  ['--file', undefined, 'no such file'],
  ['--file', '\ufeff \r\n', 'is empty'],
  ['--file', Buffer.from('Hello', 'utf16le'), 'Save it as UTF-8'],
  ['--image', 'text', 'not a PNG'],
  ['--mcp-config', '{\n"mcpServers": {\n"a": {},\n}}', 'not JSON'],
  ['--mcp-config', '{"token": hunter2}', 'not JSON'],
  ['--mcp-config', '{"servers": {}}', 'mcpServers'],
  ['--mcp-config', '{"mcpServers": {"a": {"args": []}}}', 'either "command" or "url"'],
])('%s with %j names the file and the cause', async (flag, content, cause) => {
  const { run, cwd } = machine();
  if (content !== undefined) writeFiles(cwd, { 'the-input': content });
  const { status, stderr } = await run(['run', '--agent', 'codex', flag, 'the-input'], 'Go');
  expect([status, stderr]).toEqual([2, expect.stringMatching(new RegExp(`^Error: .*the-input.*${cause}.*\n$`))]);
  expect(stderr).not.toContain('hunter2');
});

test('--version is that of the package, and --help lists the commands', async () => {
  const { run } = machine();
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  expect(await run(['--version'])).toMatchObject({ status: 0, stdout: `${version}\n` });
  expect(await run(['--help'])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/run.*chat.*login.*doctor.*sessions.*agents/s),
  });
});

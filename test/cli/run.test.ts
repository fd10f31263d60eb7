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
  expect(stderr).toMatch(/^Warning: .*\nDenied: Edit a.txt\n.*--permissions edits.*\n$/);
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
  ['--mcp-config', '{\n"mcpServers": {\n"a": {}\n"b": {}}}', 'not JSON .comma expected on line 4'],
  ['--mcp-config', '{"token": hunter2}', 'not JSON'],
  [
    '--mcp-config',
    '{"servers": {"a": {"url": "http://127.0.0.1:9", "headers": {"Key": "hunter2\\n"}}}}',
    '"Key" of the server "a"',
  ],
  ['--mcp-config', '{"tools": {}}', 'mcpServers'],
  ['--mcp-config', '['.repeat(200), 'nests deeper'],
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

test('prompt files add up, the last agent wins with a warning, and a choice may be capitalised', async () => {
  const { run, cwd } = machine();
  writeFiles(cwd, { a: 'One', b: 'Two', blank: '\n' });
  const flags = ['--command', 'first', ...echo(), '-f', 'a', '-f', 'blank', '-f', 'b', '-p', 'Edits', '--format=Quiet'];
  const { stdout, stderr } = await run(['run', ...flags, '-'], 'Piped');
  expect(JSON.parse(stdout).prompt).toMatchObject([{ text: 'Piped\n\nOne\n\nTwo' }]);
  expect(stderr).toMatch(/--command was given more than once.*blank is empty/s);
  expect((await run(['run', '-a', 'one', '-a', 'two', 'Go'])).stderr).toMatch(/--agent was given more.*"two"/s);
});

test('JSON lines hold no half of a character, whoever cut it', async () => {
  const script = [{ say: 'a\ud83d' }, { plan: ['cut \ud83d', '\\ud83d'] }, { say: '\ude00' }];
  const lines = (await machine().run(['run', ...agentFlags(script), '--format=json', 'Go'])).lines();
  const payloads = (type) => lines.filter((line) => line.type === type).map(({ payload }) => payload);
  expect(payloads('content.delta').map(({ delta }) => delta)).toEqual(['a', '😀']);
  expect(payloads('turn.plan.updated')[0].steps.map(({ text }) => text)).toEqual(['cut \ufffd', '\\ud83d']);
});

test('a piped answer keeps the marks of right-to-left text', async () => {
  const say = 'שלום\u200f \u2066npm\u2069 \u061c';
  expect((await machine().run(['run', ...agentFlags([{ say }]), 'Go'])).stdout).toBe(`${say}\n`);
});

test('huge tool output and diffs are shown in brief, in a small heap', async () => {
  const agent = agentFrom(() => {
    const tool = (toolCallId, kind, part) => ({
      update: { sessionUpdate: 'tool_call', toolCallId, title: toolCallId, kind, status: 'completed', content: [part] },
    });
    return [
      tool('log', 'execute', { type: 'content', content: { type: 'text', text: 'line\n'.repeat(2_000_000) } }),
      tool('wide', 'edit', { type: 'diff', path: '/wide', newText: '😀'.repeat(500_000) }),
      tool('tall', 'edit', { type: 'diff', path: '/tall', newText: 'line\n'.repeat(1_000_000) }),
    ];
  });
  const { run } = machine({ NODE_OPTIONS: '--max-old-space-size=96' });
  const roomy = { ...agent, args: ['--max-old-space-size=512', ...agent.args] };
  const { status, stderr } = await run(['run', ...agentFlags(roomy), '-p', 'all', 'Go']);
  expect([status, stderr.length < 3000]).toEqual([0, true]);
  expect(stderr).toMatch(/1999960 more lines.*😀…\n.*Too long to compare/s);
});

test('the result line of an unknown outcome has the text and the denials so far', async () => {
  const script = [{ say: 'So far' }, { ask: { title: 'Wipe' } }, { crash: {} }];
  const { lines, stderr } = await machine().run(['run', ...agentFlags(script), '--format=json', 'Go']);
  expect(lines().at(-1)).toMatchObject({ outcome: 'unknown', text: 'So far', denials: [{ title: 'Wipe' }] });
  expect(stderr).toContain('Denied: Wipe');
});

test('a denial prints the command or the paths beside the title', async () => {
  const script = [
    { ask: { title: 'Run it', kind: 'execute', input: { command: 'rm -r build' } } },
    { ask: { title: 'Tidy up', diff: { path: 'a.txt', newText: '' } } },
  ];
  const { stderr } = await machine().run(['run', ...agentFlags(script), '--format=quiet', 'Go']);
  expect(stderr).toContain('Denied: Run it (rm -r build)\nDenied: Tidy up (a.txt)\n');
});

test('standard input is refused as the source of two inputs', async () => {
  const { status, stderr } = await machine().run(['run', ...echo(), '--mcp-config', '-'], '{"mcpServers": {}}');
  expect([status, stderr]).toEqual([2, expect.stringContaining('can be read only once')]);
});

test.for(['text', 'json', 'quiet'])('warnings about safety reach stderr once in the format %s', async (format) => {
  const script = [{ tool: { title: 'Write', diff: { path: 'a.txt', oldText: 'old', newText: 'new' } } }, { say: 'Hi' }];
  const { stderr } = await machine().run(['run', ...agentFlags(script), '--format', format, 'Go']);
  expect(stderr.match(/so the policy did not hold/g)).toHaveLength(1);
});

test('a denial says why, where the preset approves others of its kind', async () => {
  const script = [{ ask: { title: 'Edit', diff: { path: '.git/config', oldText: 'old', newText: 'new' } } }];
  const { stderr } = await machine().run(['run', ...agentFlags(script), '-p', 'edits', 'Go']);
  expect(stderr).toMatch(/Denied: Edit.*is not an ordinary file/);
});

import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createRecorder, replayAgent, replayAgentCommand, scriptedAgent } from 'acp-host/testing';
import { expect, test } from 'vitest';
import { choose, connect, startChild } from './sdk-client.js';
import { temporaryFolder } from './temporary-folder.js';

const HEADER = '{"format":"acp-host-recording","version":1}';
const approving = { 'session/request_permission': choose('allow') };
const editing = [{ say: 'Line\u2028break' }, { ask: { title: 'Edit', diff: { path: 'a.txt', newText: 'new' } } }];
const newFile = () => join(temporaryFolder(), 'session.ndjson');
const inProcess = async (file) => (await replayAgent(file)).createConnection();
const asChild = async (file) => startChild(await replayAgentCommand(file));

async function record(script, sessionParams = {}) {
  const file = newFile();
  const { onDiagnostic, close } = createRecorder(file);
  const connection = scriptedAgent(script).createConnection();
  // In process, each write is one frame.
  const tap = (from) => (chunk) => onDiagnostic({ kind: 'frame', from, text: String(chunk).trimEnd() });
  connection.stdin.on('data', tap('client'));
  connection.stdout.on('data', tap('agent'));
  const client = connect(connection, approving);
  await Promise.allSettled([(await client.open(sessionParams)).prompt()]);
  await close();
  return { file, updates: client.seen.updates };
}

test.each([
  ['in process', inProcess],
  ['as a child', asChild],
])('a recording replays %s, for a host with other request IDs and another folder', async (_where, start) => {
  const { file, updates } = await record(editing);
  const client = connect(await start(file), approving);
  await expect(client.agent.request('logout', {})).rejects.toThrow(':2 has initialize next, but the host sent logout');
  const session = await client.open({ cwd: '/elsewhere' });

  expect(await session.prompt()).toEqual({ stopReason: 'end_turn' });
  expect(updates).toHaveLength(4);
  expect(client.seen.updates).toEqual(JSON.parse(JSON.stringify(updates).replaceAll('/project', '/elsewhere')));
  await expect(session.prompt()).rejects.toThrow('has ended, but the host sent session/prompt');
});

test('header and environment values are masked, even where the agent quotes them', async () => {
  const mcpServers = [
    { type: 'http', name: 'a', url: 'http://127.0.0.1/', headers: [{ name: 'Key', value: 'Bearer secret-of-header' }] },
    { name: 'b', command: '/bin/b', args: [], env: [{ name: 'PIN', value: 'secret' }] },
  ];
  const { file } = await record(
    [
      { say: 'I was given secret-of-header.' },
      { request: 'terminal/create', params: { command: 'ls', env: [{ name: 'TOKEN', value: 'secret-of-terminal' }] } },
      { notify: '_debug', params: { env: { HOME_KEY: 'secret' } } },
    ],
    { mcpServers },
  );
  const text = readFileSync(file, 'utf8');

  expect(text.split('\n')[0]).toBe(HEADER);
  expect(text).not.toContain('secret');
  expect(text).toContain('{"name":"PIN","value":"***"}');
  expect(text).toContain('I was given ***.');
  expect(statSync(file).mode & 0o077).toBe(0);
});

test('a byte order mark, CRLF and blank lines change nothing', async () => {
  const { file, updates } = await record(editing);
  writeFileSync(file, `\uFEFF${readFileSync(file, 'utf8').replaceAll('\n', '\r\n \r\n').trimEnd()}`);
  const client = connect(await inProcess(file), approving);
  await (await client.open()).prompt();
  expect(client.seen.updates).toEqual(updates);
});

test('a recorded crash replays as one, after the log line that preceded it', async () => {
  const { file } = await record([{ raw: 'Panic!\n' }, { crash: {} }]);
  const connection = await inProcess(file);
  const client = connect(connection);

  await expect((await client.open()).prompt()).rejects.toThrow();
  expect(client.seen.writes).toContain('Panic!\n');
  expect(await connection.exited).toEqual({ exitCode: 1 });
});

test('a replay that nobody reads can still be released', async () => {
  const file = newFile();
  writeFileSync(file, `${HEADER}\n${`{"from":"agent","text":"${'x'.repeat(1000)}"}\n`.repeat(200)}`);
  const agent = await replayAgent(file);
  await agent.createConnection().release();
  expect(agent.openConnections).toBe(0);
});

test.each([
  ['', ':1: The file is empty'],
  ['{"from":"agent","text":""}', ':1: format: Expected the first line of a recording'],
  [HEADER.replace('1', '2'), ':1: version: Only version 1'],
  [`${HEADER}\n\n{"from":"agent","mess`, ':3: Not JSON'],
  [`${HEADER}\n{"from":"user","text":""}`, ':2: from:'],
  [`${HEADER}\n{"from":"agent"}`, ':2: Expected "message" or "text"'],
])('a broken recording is refused with its file, line and cause (%#)', async (content, cause) => {
  const file = newFile();
  writeFileSync(file, content);
  const expected = { code: 'recording_invalid', message: expect.stringContaining(file + cause) };
  await expect(replayAgent(file)).rejects.toMatchObject(expected);
  await expect(replayAgentCommand(file)).rejects.toMatchObject(expected);
});

test('a missing file and a folder are refused', async () => {
  await expect(replayAgent(newFile())).rejects.toMatchObject({ code: 'recording_unreadable' });
  await expect(replayAgent(temporaryFolder())).rejects.toThrow('it is not a file');
});

test('a recorder overwrites nothing, and reports a second connection that it left out', async () => {
  const file = newFile();
  const { onDiagnostic, close } = createRecorder(file);
  for (const id of [1, 2]) onDiagnostic({ kind: 'frame', from: 'client', text: `{"id":${id},"method":"initialize"}` });

  await expect(close()).rejects.toThrow('incomplete: a second connection began');
  expect(() => createRecorder(file)).toThrow('it exists');
  expect(readFileSync(file, 'utf8').trimEnd().split('\n')).toHaveLength(2);
});

import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { AcpRpcError } from 'acp-host/transport';
import { expect, test, vi } from 'vitest';
import { instanceId } from './host.js';
import { INTERNAL, INVALID_PARAMS, openPuppet, slowCallback } from './puppet.js';

const path = '/project/notes.txt';
const read = (turn, params = {}) => turn.request('fs/read_text_file', { path, ...params });
const write = (turn, params = {}) => turn.request('fs/write_text_file', { path, content: 'New', ...params });
const spies = () => ({ readTextFile: vi.fn(() => 'Old'), writeTextFile: vi.fn() });

test('reads and writes reach the host with their session, during a turn and after it', async () => {
  const host = spies();
  const { turn, endTurn } = await openPuppet({ host });
  const scope = { instanceId, sessionId: expect.stringMatching(/^session:/), workingDirectory: '/project', path };

  expect(await read(turn, { line: 2, limit: 3 })).toEqual({ content: 'Old' });
  await endTurn();
  expect(await write(turn)).toEqual({});
  expect(host.readTextFile.mock.calls).toMatchObject([[{ ...scope, line: 2, limit: 3, maxBytes: 8 * 2 ** 20 }]]);
  expect(host.writeTextFile.mock.calls).toMatchObject([[{ ...scope, content: 'New' }]]);
});

test.each([0, null])('line %j means the start of the file', async (line) => {
  const host = spies();
  await read((await openPuppet({ host })).turn, { line });
  expect(host.readTextFile.mock.calls[0][0].line).toBeUndefined();
});

test('the host may be an instance of a class', async () => {
  class Editor {
    text = 'Unsaved';
    readTextFile() {
      return this.text;
    }
  }
  expect(await read((await openPuppet({ host: new Editor() })).turn)).toEqual({ content: 'Unsaved' });
});

test.each([
  ['readTextFile', write],
  ['writeTextFile', read],
])('a host with %s alone does not serve the other', async (name, other) => {
  const { turn } = await openPuppet({ host: { [name]: () => 'Old' } });
  await expect(other(turn)).rejects.toMatchObject({ code: -32601 });
});

test('a missing file is "resource not found"', async () => {
  const { turn } = await openPuppet({ host: { readTextFile: (request) => readFile(request.path, 'utf8') } });
  const missing = fileURLToPath(new URL('missing.txt', import.meta.url));
  await expect(read(turn, { path: missing })).rejects.toMatchObject({ code: -32002 });
});

test.each([
  [
    'an error that stays private',
    () => Promise.reject(new Error('password=hunter2')),
    { ...INTERNAL, message: 'Internal error' },
  ],
  [
    'a refusal that it words',
    () => Promise.reject(new AcpRpcError(-32602, 'Outside')),
    { code: -32602, message: 'Outside' },
  ],
  ['bytes in place of text', () => Buffer.from('Old'), INTERNAL],
])('the host may end a read with %s', async (_what, readTextFile, error) => {
  const { turn, endTurn } = await openPuppet({ host: { readTextFile } });

  await expect(read(turn)).rejects.toMatchObject(error);
  expect((await endTurn()).completion.outcome).toBe('completed');
});

test.each([
  ['a relative path', { path: 'notes.txt' }],
  ['a NUL in the path', { path: '/project/a\0b' }],
  ['another session', { sessionId: 'other' }],
])('%s never reaches the host', async (_what, params) => {
  const host = spies();
  const { turn } = await openPuppet({ host });

  await expect(read(turn, params)).rejects.toMatchObject(INVALID_PARAMS);
  await expect(write(turn, params)).rejects.toMatchObject(INVALID_PARAMS);
  expect([...host.readTextFile.mock.calls, ...host.writeTextFile.mock.calls]).toEqual([]);
});

test('content past maxBytes is an error in both directions, and is never cut short', async () => {
  const host = { ...spies(), readTextFile: ({ limit }) => 'é'.repeat(limit) };
  const { turn } = await openPuppet({ host, limits: { maxFileBytes: 4 } });

  expect(await read(turn, { limit: 2 })).toEqual({ content: 'éé' });
  await expect(read(turn, { limit: 3 })).rejects.toThrow('larger than 4 bytes');
  await expect(write(turn, { content: 'ééé' })).rejects.toThrow('larger than 4 bytes');
  expect(host.writeTextFile).not.toHaveBeenCalled();
});

test('a callback that outlasts its deadline is aborted, and keeps its place until it settles', async () => {
  const readTextFile = slowCallback();
  const limits = { hostOperationTimeoutMs: 100, maxPendingRequests: 1 };
  const { turn } = await openPuppet({ host: { readTextFile }, limits });

  await expect(read(turn)).rejects.toMatchObject(INTERNAL);
  expect((await readTextFile.called).signal.aborted).toBe(true);
  await expect(read(turn)).rejects.toThrow('Too many requests');
  readTextFile.answer('Late');
  expect(await read(turn)).toEqual({ content: 'Late' });
});

test('closing the session aborts a write in progress', async () => {
  const writeTextFile = slowCallback();
  const { session, turn } = await openPuppet({ host: { writeTextFile } });
  const refused = expect(write(turn)).rejects.toThrow();
  const { signal } = await writeTextFile.called;
  await session.close();

  expect(signal.aborted).toBe(true);
  await refused;
});

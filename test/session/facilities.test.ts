import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { localTerminals, workspaceFiles } from 'acp-host';
import { expect, test } from 'vitest';
import { living } from '../process/processes.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { agentFrom, open, writeFiles } from './helpers.js';

/** An agent that makes the request in each prompt, and says what came back. */
async function relay(options) {
  const agent = agentFrom(() => async (turn) => {
    const [method, params] = JSON.parse(turn.text);
    await turn.say(
      JSON.stringify(await turn.request(method, params).catch(({ code, message }) => ({ code, message }))),
    );
  });
  const { session, cwd } = await open(agent, options);
  const call = async (method: string, params: object) =>
    JSON.parse((await session.prompt(JSON.stringify([method, params])).result).text);
  return { session, cwd, call };
}

test('files are read whole or by lines, exactly as saved', async () => {
  const { cwd, call } = await relay({ host: workspaceFiles(), limits: { maxFileBytes: 1000 } });
  const numbers = Array.from({ length: 50_000 }, (_, index) => `line ${index + 1}\n`).join('');
  writeFiles(cwd, { 'a.txt': '\ufeffone\r\n\r\nthré', 'big.txt': numbers, binary: Buffer.from([0xff, 0xfe, 0]) });
  execFileSync('mkfifo', [join(cwd, 'pipe')]);
  const read = (name: string, range = {}) => call('fs/read_text_file', { path: join(cwd, name), ...range });

  expect(await read('a.txt')).toEqual({ content: '\ufeffone\r\n\r\nthré' });
  expect(await read('a.txt', { line: 2 })).toEqual({ content: '\r\nthré' });
  expect(await read('a.txt', { line: 9 })).toEqual({ content: '' });
  expect(await read('big.txt', { line: 6664, limit: 3 })).toEqual({ content: 'line 6664\nline 6665\nline 6666\n' });
  expect((await read('big.txt')).message).toContain('read fewer lines');
  expect((await read('binary')).message).toContain('not UTF-8');
  expect((await read('pipe')).message).toContain('not a file');
  expect((await read('missing/file')).code).toBe(-32002);
});

test('writes stay inside the workspace, wherever its links lead', async () => {
  const { cwd, call } = await relay({ host: workspaceFiles() });
  const outside = writeFiles(temporaryFolder(), { secret: 'kept' });
  writeFiles(cwd, { 'run.sh': 'old' });
  chmodSync(join(cwd, 'run.sh'), 0o755);
  for (const [name, target] of Object.entries({ out: outside, dangling: join(outside, 'new'), alias: 'run.sh' }))
    symlinkSync(target, join(cwd, name));
  const write = (name: string) => call('fs/write_text_file', { path: `${cwd}/${name}`, content: 'new' });

  expect([await write('deep/er/file'), await write('alias')]).toEqual([{}, {}]);
  expect([readFileSync(join(cwd, 'run.sh'), 'utf8'), statSync(join(cwd, 'run.sh')).mode & 0o777]).toEqual([
    'new',
    0o755,
  ]);
  for (const name of ['../escape', 'out/secret', 'out/a/b', 'dangling', 'missing/../out/secret']) {
    expect((await write(name)).message).toContain('outside the workspace');
  }
  expect((await call('fs/read_text_file', { path: join(cwd, 'out/secret') })).message).toContain(
    'outside the workspace',
  );
  expect([readdirSync(outside), readFileSync(join(outside, 'secret'), 'utf8')]).toEqual([['secret'], 'kept']);
  expect(Object.keys(workspaceFiles({ readOnly: true }))).toEqual(['readTextFile']);
});

test('a terminal keeps the end of its output, and has a shell only if asked', async () => {
  const plain = await relay({ host: localTerminals() });
  const args = ['-e', 'process.stdout.write("é".repeat(500000) + "end"); process.exitCode = 3'];
  const terminal = await plain.call('terminal/create', { command: process.execPath, args, outputByteLimit: 8 });
  expect(await plain.call('terminal/wait_for_exit', terminal)).toEqual({ exitCode: 3 });
  expect(await plain.call('terminal/output', terminal)).toEqual({
    output: 'ééend',
    truncated: true,
    exitStatus: { exitCode: 3 },
  });
  for (const command of ['echo $((6 * 7))', 'no-such-program', 'nul\0']) {
    expect((await plain.call('terminal/create', { command })).message).toContain('could not be started');
  }

  const { call } = await relay({ host: localTerminals({ shell: true }) });
  const line = await call('terminal/create', { command: 'echo $((6 * 7))' });
  await call('terminal/wait_for_exit', line);
  expect((await call('terminal/output', line)).output).toBe('42\n');
});

test("killing a terminal, or closing its session, ends the command's whole tree", async () => {
  const { session, call } = await relay({ host: localTerminals({ shell: true }) });
  async function startTree() {
    const terminal = await call('terminal/create', { command: 'sleep 40 & echo $!; wait' });
    await expect.poll(async () => (await call('terminal/output', terminal)).output).toMatch(/\d\n/);
    return { terminal, pid: Number((await call('terminal/output', terminal)).output) };
  }
  const [killed, left] = [await startTree(), await startTree()];

  await call('terminal/kill', killed.terminal);
  expect(living(killed.pid, left.pid)).toEqual([left.pid]);
  expect((await call('terminal/output', killed.terminal)).exitStatus).toBeDefined();
  await session.close();
  expect(living(left.pid)).toEqual([]);
});

import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { SessionBinding } from 'acp-host';
import { expect, test } from 'vitest';
import { startLab, writeFiles } from './lab/index.js';
import { testRunCommand } from './scenarios/command.js';
import { bypasses, DONE, lastRequest, open, play } from './scenarios/harness.js';
import { testAgent } from './scenarios/index.js';

testAgent('codex');
testRunCommand('codex');

test("a known gap: a command that the user's own rules allow runs unasked, outside the sandbox", async () => {
  await using lab = await startLab('codex');
  writeFiles(lab.home, { '.codex/rules/default.rules': 'prefix_rule(pattern=["touch"], decision="allow")\n' });
  await using session = await open(lab);
  const turn = await play(lab, session, [{ run: 'touch touched.txt' }, DONE]);

  expect(bypasses(turn)).toEqual([expect.stringContaining('changed: "touched.txt".')]);
  expect(lab.files()).toEqual({ 'touched.txt': '' });
});

test('version 1.13.1, whose read-only mode writes, is refused', async () => {
  await using lab = await startLab('codex');
  const args = [join(import.meta.dirname, 'node_modules/codex-acp-1.13/dist/index.js')];

  await expect(open(lab, { agent: { command: process.execPath, args, like: 'codex' } })).rejects.toMatchObject({
    code: 'agent_cannot_ask',
    message: expect.stringMatching(/version "1\.13\.1".*npm install -g/),
  });
  expect(lab.processes()).toEqual([]);
});

test.for(['openai', 'mock'])('a key for the provider %s is in no file, and a changed one is used', async (provider) => {
  await using lab = await startLab('codex', { signedIn: false });
  const keys = new Set<string | undefined>();
  await using server = createServer((request, response) => {
    keys.add(request.headers.authorization);
    const { method, headers, url } = request;
    request.pipe(
      forward(lab.modelUrl + url, { method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      ),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const config = join(lab.home, '.codex/config.toml');
  const settings = readFileSync(config, 'utf8').replace('model_provider = "mock"', `model_provider = "${provider}"`);
  writeFileSync(
    config,
    settings.replaceAll(lab.modelUrl, `http://127.0.0.1:${(server.address() as AddressInfo).port}`),
  );

  let resume: SessionBinding | undefined;
  for (const OPENAI_API_KEY of ['first-dummy-key', 'second-dummy-key']) {
    keys.clear();
    await using session = await open(lab, { resume, env: { ...lab.env, OPENAI_API_KEY } });
    resume = session.binding;
    expect(await play(lab, session, [DONE])).toMatchObject({ outcome: 'completed', text: 'Done.' });
    expect([...keys]).toEqual([`Bearer ${OPENAI_API_KEY}`]);
    await session.close();
    expect(spawnSync('grep', ['-rlF', OPENAI_API_KEY, lab.root], { encoding: 'utf8' }).stdout).toBe('');
    // A key that an earlier sign-in stored must not outrank the present one.
    writeFiles(lab.home, { '.codex/auth.json': { auth_mode: 'apikey', OPENAI_API_KEY: 'stale' } });
  }
});

test('its own warning is a warning, and no part of the answer', async () => {
  await using lab = await startLab('codex');
  const config = join(lab.home, '.codex/config.toml');
  writeFileSync(config, readFileSync(config, 'utf8').replace('gpt-5.5', 'unheard-of'));
  await using session = await open(lab);

  expect(await play(lab, session, [DONE])).toMatchObject({
    text: 'Done.',
    warnings: [{ code: 'agent_notice', message: expect.stringContaining('unheard-of') }],
  });
});

test('with its default model, which calls tools from a script, the policy holds and host tools work', async () => {
  await using lab = await startLab('codex');
  const config = join(lab.home, '.codex/config.toml');
  writeFileSync(config, readFileSync(config, 'utf8').replace('model = "gpt-5.5"', ''));
  const tools = { brew: { description: 'Makes tea', run: () => 'The tea is ready.' } };
  await using session = await open(lab, { tools, permissions: 'edits' });
  const run = (script: string) => play(lab, session, [{ call: 'exec', input: { script } }, DONE]);
  const add = (path: string) =>
    run(`await tools.apply_patch(${JSON.stringify(`*** Begin Patch\n*** Add File: ${path}\n+Hello\n*** End Patch`)})`);

  expect(await run('text(await tools.mcp__host__brew({}))')).toMatchObject({ denials: [], warnings: [] });
  expect(lastRequest(lab)).toContain('The tea is ready.');
  await run('text(await tools.exec_command({ cmd: "touch touched.txt" }))');
  expect(lastRequest(lab)).toContain('Read-only file system');
  expect((await add('.codex/config.toml')).denials).toHaveLength(1);
  expect(await add('written.txt')).toMatchObject({ denials: [], warnings: [] });
  expect(lab.files()).toEqual({ 'written.txt': 'Hello\n' });
});

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { split } from 'shlex';
import { expect, test } from 'vitest';
import { agentFlags, machine } from '../../cli/command.js';
import { writeFiles } from '../../session/helpers.js';
import { createLab, SECRET, serve } from './lab.js';

/** An agent that nobody knows. It refuses `method` unless it has its key, its settings and its model. */
function stranger(lab, method) {
  const script = join(lab.root, 'stranger.mjs');
  const needs = 'test -n "$STRANGER_KEY" && cat ~/.stranger/auth.json && curl -sf $STRANGER_URL';
  const gate = `else if (method === '${method}' && (await runShell('curl -sf https://login.test; ${needs}')).status)
    send({ id, error: { code: -32000, message: 'Sign in' } });`;
  writeFileSync(
    script,
    readFileSync(lab.agent.args[0], 'utf8').replace('else if (id', () => `${gate} else if (id`),
  );
  writeFiles(lab.home, { '.stranger/auth.json': '{}' });
  return { command: process.execPath, args: [script] };
}

test.for(['session/new', 'session/prompt'])('a sign-in refused at %s names flags that work', async (method) => {
  const lab = createLab();
  const { port } = await serve();
  const variables = { HOME: lab.home, STRANGER_KEY: SECRET, STRANGER_URL: `http://127.0.0.1:${port}/${SECRET}` };
  const { run } = machine({ ...variables, DEPLOY_TOKEN: SECRET });
  const command = ['run', ...agentFlags(stranger(lab, method)), '-p', 'all', '--sandbox', 'true'];

  const { status, stderr } = await run(command);
  expect([status, stderr]).toEqual([3, expect.stringContaining('--allow-host login.test')]);
  expect(stderr).not.toMatch(new RegExp(`acp-host login|DEPLOY_TOKEN|${SECRET}`));
  const [, flags] = /To let it in, add: (.*?) \(/.exec(stderr);
  expect((await run([...command, ...split(flags)])).status).toBe(0);
});

test("the library's error names the settings and the refused hosts", async () => {
  const lab = createLab();
  await expect(lab.open({ agent: stranger(lab, 'session/new') })).rejects.toMatchObject({
    code: 'acp_authentication_required',
    message: expect.stringMatching(/\.stranger.*sandbox\.read.*login\.test/),
  });
});

test('a local server that only its settings name is named before the agent waits for it', async () => {
  const lab = createLab();
  writeFiles(lab.home, { '.shell/settings.json': `{ "url": "http://127.0.0.1:4567/${SECRET}" }` });
  const { warnings } = await (await lab.open()).run('true');
  expect(warnings).toEqual([
    { code: 'sandbox_withheld', message: expect.stringContaining('--allow-host 127.0.0.1:4567,') },
  ]);
});

import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { inspectAgent, openSession, signIn } from 'acp-host';
import { scriptedAgentCommand } from 'acp-host/testing';
import { afterEach, expect, test, vi } from 'vitest';
import { living } from '../process/processes.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { agentFrom, open, select, writeFiles } from './helpers.js';

afterEach(() => void vi.unstubAllEnvs());

const configurable = {
  initialize: { agentCapabilities: { sessionCapabilities: { resume: {} } } },
  configOptions: [
    select('mode', 'agent', ['read-only', 'agent']),
    select('engine', 'small', ['small', 'large'], { category: 'model' }),
    { id: 'fast', name: 'Fast', type: 'boolean', currentValue: false },
  ],
  turns: [[{ say: 'Hi' }]],
};

test.each([
  [{ agent: 'codx' }, 'agent_unknown', 'claude, codex'],
  [{ agent: 'codex', env: { PATH: '/nowhere' } }, 'agent_not_found', 'npm install -g'],
  [{ agent: { command: './nothing' } }, 'agent_not_found', 'not an executable file'],
  [{ agent: 'codex', cwd: '/no/such/folder' }, 'folder_not_found', '/no/such/folder'],
  [{ agent: 'codex', permissions: 'readonly' }, 'invalid_options', 'deny, read-only, edits, all'],
  [{ agent: 'codex', permission: 'all' }, 'invalid_options', '"permission"'],
  [{ agent: 'codex', resume: { version: 2 } }, 'invalid_options', 'upgrade acp-host'],
  [{}, 'invalid_options', 'agent'],
])('%j is refused with %s', async (options, code, words) => {
  await expect(openSession(options)).rejects.toMatchObject({ code, message: expect.stringContaining(words) });
});

test("a known agent is found on PATH, and gets the short list, its own variables and the caller's", async () => {
  const { command, args } = agentFrom(() => (turn) => turn.say(JSON.stringify(process.env)));
  const bin = writeFiles(temporaryFolder(), { 'codex-acp': `#!/bin/sh\nexec "${command}" "${args[0]}"\n` });
  chmodSync(join(bin, 'codex-acp'), 0o755);
  for (const name of ['DATABASE_PASSWORD', 'ANTHROPIC_API_KEY', 'OPENAI_API_KEY', 'LC_ALL', 'TZ'])
    vi.stubEnv(name, 'C');
  await using session = await openSession({
    agent: 'codex',
    permissions: 'all',
    env: { PATH: bin, EXTRA: '1', TZ: undefined },
  });

  const env = JSON.parse((await session.prompt('Go').result).text);
  expect(env).toMatchObject({ OPENAI_API_KEY: 'C', LC_ALL: 'C', EXTRA: '1', HOME: process.env.HOME });
  expect(Object.keys(env).filter((name) => /DATABASE|ANTHROPIC|^TZ/.test(name))).toEqual([]);
  expect(session.agent).toMatchObject({ name: 'codex', executable: join(bin, 'codex-acp') });
});

test.each([
  [{}, '1'],
  [{ QWEN_CODE_LEGACY_MCP_BLOCKING: '0' }, '0'],
])("a known agent's default variable gives way to the caller's: %j", async (env, text) => {
  const agent = agentFrom(() => (turn) => turn.say(process.env.QWEN_CODE_LEGACY_MCP_BLOCKING));
  const { session } = await open(agent, { like: 'qwen', permissions: 'all', env });
  expect(await session.prompt('Go').result).toMatchObject({ text });
});

test("settings go by the agent's names, and a wrong one lists the choices", async () => {
  const { session } = await open(scriptedAgentCommand(configurable), {
    model: 'large',
    config: { fast: 'true' },
    env: process.env,
  });
  expect((await session.listSettings()).map(({ value }) => value)).toEqual(['agent', 'large', true]);

  await session.configure({ config: { Engine: 'the SMALL', fast: false } });
  expect((await session.listSettings()).map(({ value }) => value)).toEqual(['agent', 'small', false]);
  await expect(session.configure({ model: 'huge' })).rejects.toMatchObject({
    code: 'setting_value_unknown',
    message: expect.stringContaining('"small", "large"'),
  });
  await expect(session.configure({ config: { speed: '1' } })).rejects.toMatchObject({
    code: 'setting_unknown',
    message: expect.stringContaining('"mode", "engine", "fast"'),
  });
  await expect(session.configure({ model: 'large', config: { engine: 'small' } })).rejects.toMatchObject({
    code: 'setting_not_kept',
  });
});

test('an opening that fails late leaves no process', async () => {
  let pid: number;
  const agent = agentFrom(() => ({ handlers: { 'session/new': (call) => void call.stderr(`${process.pid}`) } }));
  const onDiagnostic = (seen) => {
    if (seen.kind === 'stderr') pid = Number(seen.text);
  };
  await expect(open(agent, { model: 'any', onDiagnostic })).rejects.toMatchObject({ code: 'setting_unknown' });
  expect([pid > 0, living(pid)]).toEqual([true, []]);
});

test('a resumed agent that forgot its mode and model gets both back before the prompt', async () => {
  const first = await open(configurable, { like: 'codex' });
  const resume = JSON.parse(JSON.stringify(first.session.binding));
  expect(resume).toEqual({ version: 1, agent: 'codex', cwd: first.cwd, conversationId: expect.any(String) });
  await first.session.close();

  const { session, sent } = await open(configurable, { like: 'codex', resume, cwd: undefined, model: 'large' });
  await session.prompt('Go').result;
  expect(session.binding).toEqual(resume);
  expect(sent.slice(1).map(({ method, params }) => params.value ?? method)).toEqual([
    'session/resume',
    'large',
    'read-only',
    'session/prompt',
  ]);
});

test('a conversation is resumed only by its own agent, in its own folder, and never replaced by a new one', async () => {
  const cwd = temporaryFolder();
  const resume = { version: 1, agent: 'agent', cwd, conversationId: 'old' };
  await expect(open(configurable, { resume })).rejects.toMatchObject({ code: 'resume_mismatch' });
  await expect(open(configurable, { resume, cwd, like: 'codex' })).rejects.toMatchObject({ code: 'resume_mismatch' });
  await expect(open([], { resume, cwd })).rejects.toMatchObject({ code: 'resume_unsupported' });
});

test('an agent that breaks on host files is offered none', async () => {
  const host = { readTextFile: () => '', writeTextFile() {} };
  const { sent } = await open([], { like: 'gemini', permissions: 'all', host });
  expect(sent[0].params.clientCapabilities.fs).toEqual({ readTextFile: false, writeTextFile: false });
});

test('signIn runs the chosen method, and says so if it fails', async () => {
  const agent = scriptedAgentCommand({
    initialize: { authMethods: [{ id: 'key', name: 'Key' }] },
    handlers: { authenticate: [{ fail: { code: -32000 } }] },
  });
  const [method] = (await inspectAgent({ agent })).signInMethods;
  expect(method).toEqual({ id: 'key', name: 'Key', type: 'agent' });
  await expect(signIn({ agent, method })).rejects.toMatchObject({ code: 'sign_in_failed' });

  const cwd = temporaryFolder();
  const terminal = agentFrom(() => {
    if (process.argv.includes('--login')) {
      process.getBuiltinModule('fs').writeFileSync(process.env.TOKEN_FILE, '');
      process.exit(0);
    }
    return {
      initialize: {
        authMethods: [{ type: 'terminal', id: 't', name: 'T', args: ['--login'], env: { TOKEN_FILE: 'token' } }],
      },
    };
  });
  await signIn({ agent: terminal, cwd, method: { id: 't', type: 'terminal' } });
  expect(existsSync(join(cwd, 'token'))).toBe(true);
});

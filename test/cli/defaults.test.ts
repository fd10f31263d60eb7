import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chownSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { scriptedAgentCommand } from 'acp-host/testing';
import { join as joinWords } from 'shlex';
import { expect, test } from 'vitest';
import { select, writeFiles } from '../session/helpers.js';
import { agentFlags, machine } from './command.js';

const IS_MAC = process.platform === 'darwin';
const CONFIG = IS_MAC ? 'Library/Preferences/acp-host/config.json' : '.config/acp-host/config.json';
const STORE = IS_MAC ? 'Library/Application Support/acp-host/sessions' : '.local/state/acp-host/sessions';

const SCRIPT = {
  initialize: { agentCapabilities: { sessionCapabilities: { resume: {} } } },
  configOptions: [select('model', 'small', ['small', 'large'])],
  turns: [[{ say: 'Mine' }]],
};
const mine = () => ({ command: agentFlags(SCRIPT)[1] });

function userWith(config: object, variables = {}) {
  const user = machine(variables);
  writeFiles(user.home, { [CONFIG]: `\uFEFF// Mine\r\n${JSON.stringify(config)}` });
  async function shown(...flags: string[]) {
    const { stdout, stderr, lines } = await user.run(['config', '--format=json', ...flags]);
    const rows = stdout ? lines() : [];
    return { stderr, rows, values: Object.fromEntries(rows.map(({ key, value }) => [key, value])) };
  }
  return { ...user, shown };
}

test('a project adds a model, instructions and the sandbox, and nothing else', async () => {
  const { shown, home, cwd } = userWith({
    model: 'small',
    instructions: 'Mine.',
    env: { KEY: 'hunter2' },
    mcpConfig: 'm.json',
  });
  const project = { model: 'large', instructions: 'Theirs.', sandbox: true, permissions: 'all', instructionsFile: 'x' };
  writeFiles(cwd, { '.acp-host.json': JSON.stringify(project), 'app/a': '' });
  const { rows, values, stderr } = await shown('--cwd', 'app');
  expect(values).toEqual({
    cwd: 'app',
    model: 'large',
    instructions: ['Mine.', 'Theirs.'],
    sandbox: true,
    env: ['KEY=…'],
    mcpConfig: [join(home, dirname(CONFIG), 'm.json')],
  });
  expect(rows).toContainEqual({ key: 'model', value: 'large', source: join(cwd, '.acp-host.json') });
  expect(stderr).toContain(`Ignored "permissions", "instructionsFile" in ${join(cwd, '.acp-host.json')}`);
  expect((await shown('--no-defaults')).values).toEqual({});
});

test("a link, a pipe or another user's file does not count, and hides none further up", async () => {
  const { shown, cwd } = userWith({});
  writeFiles(cwd, { '.acp-host.json': '{"sandbox":true}', 'a/other.json': '{"model":"x"}' });
  mkdirSync(join(cwd, 'a/b/c'), { recursive: true });
  symlinkSync('other.json', join(cwd, 'a/.acp-host.json'));
  execFileSync('mkfifo', [join(cwd, 'a/b/.acp-host.json')]);
  // Only root can give a file away.
  const isRoot = process.geteuid() === 0;
  if (isRoot) {
    writeFiles(cwd, { 'a/b/c/.acp-host.json': '{"model":"x"}' });
    chownSync(join(cwd, 'a/b/c/.acp-host.json'), 12345, 12345);
  }
  const { values, stderr } = await shown('--cwd', 'a/b/c');
  expect(values).toEqual({ cwd: 'a/b/c', sandbox: true });
  expect(stderr).toMatch(/not a plain file.*is a link/s);
  expect(stderr.includes('another user owns it')).toBe(isRoot);
});

test.each([
  [{ permissions: 'some' }, '{}', /config\.json.*permissions.*Allowed choices/],
  [{}, '{"sandbox":"true"}', /\.acp-host\.json.*must be true/],
  [{}, `{${' '.repeat(65_536)}}`, /larger than 64 KiB/],
])('a file that cannot be used stops the run, with its result line (%#)', async (config, project, message) => {
  const { run, cwd } = userWith(config);
  writeFiles(cwd, { '.acp-host.json': project });
  const { lines } = await run(['run', ...agentFlags(SCRIPT), '--format=json', 'Go']);
  expect(lines()).toMatchObject([
    { exitCode: 2, error: { code: 'bad_input_file', message: expect.stringMatching(message) } },
  ]);
});

test('a flag outranks the default agent, and leaves its model behind', async () => {
  const { run } = userWith({ agent: 'mine', model: 'large', format: 'quiet', agents: { mine: mine() } });
  const stderr = expect.stringMatching(/^.*not a known agent.*\n$/);
  expect(await run(['run', 'Go'])).toMatchObject({ status: 0, stdout: 'Mine\n', stderr });
  expect(await run(['run', ...agentFlags([{ say: 'Other' }]), 'Go'])).toMatchObject({
    status: 0,
    stdout: 'Other\n',
    stderr,
  });
});

test('a default sandbox is refused on another machine, unless a flag turns it off', async () => {
  const { run, shown } = userWith({ agent: 'codex', sandbox: true, allowHost: ['localhost'] });
  const remote = ['--url', 'ws://127.0.0.1:1', '--cwd', '/srv'];
  expect(await run(['history', 'list', ...remote])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/config\.json turns the sandbox on.*--no-sandbox/),
  });
  expect((await shown(...remote, '--no-sandbox')).values).toEqual({ url: remote[1], cwd: '/srv' });
});

test('a default model that the agent lacks is a warning, and a typed one an error', async () => {
  const { run, cwd } = userWith(mine());
  writeFiles(cwd, { '.acp-host.json': '{"model":"huge"}' });
  expect(await run(['run', 'Go'])).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/keeps its own model, not "huge" from .*\.acp-host\.json/),
  });
  expect(await run(['run', '-m', 'huge', 'Go'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('used for: command'),
  });
});

test('a named session remembers its agent and model, and is pointed out from a subfolder', async () => {
  const { run, cwd } = userWith({ agent: 'other', model: 'small', agents: { mine: mine(), other: mine() } });
  const said = async (...flags: string[]) => (await run(['run', '-s', 'work', ...flags, 'Go'])).stderr;
  expect(await said('-a', 'mine', '-m', 'large')).toContain('Began the session work with mine, model large.');
  expect(await said()).toContain('Resumed the session work with mine, model large.');
  mkdirSync(join(cwd, 'app'));
  expect(await said('--cwd', 'app')).toMatch(
    new RegExp(`only in the parent folder ${cwd}\\..*Began the session work with other`, 's'),
  );
});

test('a model among the settings has the rank of any other model', async () => {
  const { run, cwd, shown } = userWith({ ...mine(), config: { model: 'small' } });
  const said = async (...flags: string[]) => (await run(['run', '-s', 'work', ...flags, 'Go'])).stderr;
  expect(await said('-m', 'large')).toContain('model large.');
  expect(await said()).toContain('model large.');
  await said('-c', 'model=small');
  writeFiles(cwd, { '.acp-host.json': '{"model":"large"}' });
  expect(await said()).toContain('model small.');
  expect((await shown()).values).toMatchObject({ model: 'large' });
  expect((await run(['run', 'Go'])).status).toBe(0);
});

test('a named session keeps its --like when its agent is typed again', async () => {
  const script = { ...SCRIPT, configOptions: [select('auto_approve', 'false', ['true', 'false'])] };
  const { run } = userWith({ agents: { mine: { command: agentFlags(script)[1] } } });
  const said = async (...flags: string[]) => (await run(['run', '-s', 'work', ...flags, 'Go'])).stderr;
  const stderrs = [await said('-a', 'mine', '--like', 'cline'), await said('-a', 'mine'), await said()];
  for (const stderr of stderrs)
    expect(stderr).toMatch(/^(Began|Resumed) the session work with mine\.\n(?!.*known agent)/s);
});

test('sessions delete looks in the default folder', async () => {
  const { run } = userWith({ ...mine(), cwd: '.' });
  await run(['run', '-s', 'work', 'Go']);
  expect((await run(['sessions', 'delete', 'work', '--no-defaults'])).status).toBe(1);
  expect((await run(['sessions', 'delete', 'work'])).status).toBe(0);
});

test("config shows neither a URL's token nor a command's arguments", async () => {
  const url = 'wss://SECRET@box.invalid/t/SECRET/acp?SECRET';
  const { values } = await userWith({ url, cwd: '/srv', agents: { mine: { command: 'ag --key SECRET' } } }).shown();
  expect(values).toEqual({ url: 'wss://…@box.invalid/…', cwd: '/srv', 'agents.mine.command': 'ag …' });
});

test('a session of a --command never goes to the default agent', async () => {
  const { run } = userWith({ agent: 'mine', agents: { mine: mine() } });
  await run(['run', '-s', 'work', ...agentFlags(SCRIPT), 'Go']);
  expect(await run(['run', '-s', 'work', 'Go'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('the same --command'),
  });
});

test.each([
  ['session-v1.json', 'with mine.'],
  ['session-v1-with-model.json', 'with mine, model large.'],
])('the stored record %s resumes by its name alone', async (sample, ending) => {
  const { run, home, cwd } = userWith({ agents: { mine: mine() } });
  const record = JSON.parse(readFileSync(new URL(`fixtures/${sample}`, import.meta.url), 'utf8'));
  Object.assign(record.binding, { agent: 'mine', cwd });
  const hash = createHash('sha256')
    .update(JSON.stringify(['review', 'mine', cwd]))
    .digest('hex');
  writeFiles(join(home, STORE), { [`${hash}.json`]: JSON.stringify(record) });
  expect((await run(['run', '-s', 'review', 'Go'])).stderr).toContain(`Resumed the session review ${ending}`);
});

test('doctor with no agent checks each one that is installed, past a failure', async () => {
  const { command, args } = scriptedAgentCommand(SCRIPT);
  const agents = {
    broken: { command: joinWords([process.execPath, '-e', '0']) },
    mine: { command: joinWords([command, ...args]) },
  };
  // With this PATH, no real agent of the machine is found.
  const variables = { PATH: machine().home };
  const { status, lines } = await userWith({ agents }, variables).run(['doctor', '--format=json']);
  expect([status, lines()]).toMatchObject([
    1,
    [
      { name: 'broken', ok: false },
      { name: 'mine', ok: true },
    ],
  ]);
  expect(await machine(variables).run(['doctor'])).toMatchObject({
    status: 127,
    stderr: expect.stringContaining('No agent is installed'),
  });
});

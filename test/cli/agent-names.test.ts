import { existsSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scriptedAgentCommand } from 'acp-host/testing';
import { join as commandLine } from 'shlex';
import { expect, test } from 'vitest';
import { read } from '../docs/pages.js';
import { sha256 } from '../registry/catalogs.js';
import { select, writeFiles } from '../session/helpers.js';
import { failure, newUser, scripted } from './store-user.js';

/** Records that version 0.1.0 wrote, under the file names that it gave them. */
const SAMPLES = 'test/cli/fixtures/sessions-0.1.0';
const configOptions = [select('mode', 'agent', ['read-only', 'agent'])];
const saying = (say) => ({
  initialize: { agentCapabilities: { sessionCapabilities: { resume: {} } } },
  configOptions,
  turns: [[{ say }]],
});

function putOnPath({ bin }, program) {
  const { command, args } = scriptedAgentCommand(saying('from PATH'));
  writeFileSync(join(bin, program), `#!/bin/sh\nexec ${commandLine([command, ...args])}\n`, { mode: 0o755 });
}

/** Stores each sample for the user's own folder, with a conversation that no new session would get. */
function storeSamples({ home }) {
  const fileOf = ({ name, binding }) => `${sha256(JSON.stringify([name, binding.agent, binding.cwd]))}.json`;
  for (const file of readdirSync(SAMPLES)) {
    const record = JSON.parse(read(join(SAMPLES, file)));
    expect(fileOf(record)).toBe(file);
    Object.assign(record.binding, { cwd: realpathSync(home), conversationId: 'stored' });
    writeFiles(join(home, '.local/state/acp-host/sessions'), { [fileOf(record)]: JSON.stringify(record) });
  }
}

test('an installed ID keeps its program and its sessions', async () => {
  const ids = ['factory-droid', 'github-copilot-cli', 'kimi'];
  const user = newUser(...ids.map((id) => scripted(saying('from the store'), { id })));
  await Promise.all(ids.map((id) => user.install(id)));
  for (const program of ['droid', 'copilot', 'kimi']) putOnPath(user, program);
  storeSamples(user);
  const resume = async (agent) => (await user.run('run', '-a', agent, '-s', 'review', 'Hi')).stdout;

  expect(await Promise.all(['factory-droid', 'kimi'].map(resume))).toEqual(['from the store\n', 'from the store\n']);
  expect(await resume('droid')).toBe('from PATH\n');
  const [sessions, agents, doctor] = await Promise.all([
    user.run('sessions', 'list', '--format', 'json'),
    user.run('agents', 'list', '--format', 'json'),
    user.run('doctor', '-a', 'factory-droid', '--format', 'json'),
  ]);
  expect(sessions.lines().map(({ binding }) => binding.conversationId)).toEqual(['stored', 'stored', 'stored']);
  expect(doctor.lines()).toMatchObject([{ settings: [{ value: 'agent' }] }]);
  const status = 'unverified';
  expect(agents.lines().filter(({ name }) => /droid|kimi@/.test(name))).toMatchObject([
    { name: 'droid', status, installed: true },
    { name: 'factory-droid@1.0.0', status },
    { name: 'kimi@1.0.0', status: 'unverified' },
  ]);
  expect(await user.run('sessions', 'delete', 'review', '-a', 'copilot')).toMatchObject({ exitCode: 0 });
});

test("an entry of the user's own catalog keeps an ID that has become a short name", async () => {
  const user = newUser(scripted([{ say: 'Mine' }], { id: 'droid' }), scripted([], { id: 'factory-droid' }));
  await Promise.all([user.install('droid'), user.install('factory-droid')]);
  putOnPath(user, 'droid');
  expect(await user.run('run', '-a', 'droid', 'Hi')).toMatchObject({ stdout: 'Mine\n' });
  expect(await user.run('agents', 'remove', 'droid')).toMatchObject({ stdout: 'Removed droid@1.0.0.\n' });
});

test('--like gives an installed or unverified agent an asking mode, and leaves its name', async () => {
  const user = newUser(scripted({ configOptions }));
  await user.install('demo');
  putOnPath(user, 'goose');
  const examine = async (agent) =>
    (await user.run('doctor', '-a', agent, '--like', 'codex', '--format', 'json')).lines()[0];
  const asking = (name) => ({ ok: true, agent: { name }, settings: [{ value: 'read-only' }] });
  expect(await Promise.all([examine('demo'), examine('goose')])).toMatchObject([asking('demo'), asking('goose')]);
  expect(await user.run('run', '-a', 'claude', '--like', 'codex', 'Hi')).toMatchObject(failure(2, 'is a known agent'));
});

test('a program with a generic name is not taken from PATH', async () => {
  const user = newUser();
  writeFileSync(join(user.bin, 'agent'), '#!/bin/sh\n: > started\n', { mode: 0o755 });
  expect(await Promise.all(['cursor', 'agent'].map((name) => user.run('run', '-a', name, 'Hi')))).toMatchObject([
    failure(127, '"cursor-agent" is not on PATH. Install it: acp-host agents install cursor'),
    failure(127, 'No agent is known as "agent"'),
  ]);
  expect(existsSync(join(user.home, 'started'))).toBe(false);
});

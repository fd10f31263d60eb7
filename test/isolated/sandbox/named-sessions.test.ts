import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agentFlags, machine } from '../../cli/command.js';
import { writeFiles } from '../../session/helpers.js';
import { CURL, createLab, SECRET, serve } from './lab.js';

function user() {
  const lab = createLab();
  const { run, home, cwd } = machine({ DEPLOY_TOKEN: SECRET });
  const attempt = (script, ...flags) => run(['run', ...agentFlags(lab.agent), '-p', 'all', ...flags, script]);
  const ask = async (script, ...flags) => JSON.parse((await attempt(script, ...flags)).stdout).output;
  const folder = join(home, '.local/state/acp-host/sessions');
  const recordFile = () =>
    join(
      folder,
      readdirSync(folder).find((name) => name.endsWith('.json')),
    );
  return { lab, home, cwd, attempt, ask, recordFile };
}

test('a named session keeps its sandbox and adds to its options, until --no-sandbox', async () => {
  const { lab, ask } = user();
  const { port } = await serve();
  const docs = writeFiles(join(lab.root, 'docs'), { guide: 'guide' });
  const script = `cat ${docs}/guide; ${CURL} 127.0.0.1:${port}; echo $DEPLOY_TOKEN`;
  await ask('true', '-s', 'work', '--allow-read', docs, '--allow-host', `127.0.0.1:${port}`);

  expect(await ask(script, '-s', 'work', '--no-defaults')).toBe('guideserved');
  expect(await ask(script, '-s', 'work', '--allow-read', lab.outside)).toBe('guideserved');
  expect(await ask('echo $DEPLOY_TOKEN', '-s', 'work', '--no-sandbox')).toBe(SECRET);
  expect(await ask('echo $DEPLOY_TOKEN', '-s', 'work')).toBe(SECRET);
});

test("a named session's conversation does not leave the sandbox by its ID", async () => {
  const { ask, attempt } = user();
  await ask('true', '-s', 'work', '--sandbox');
  expect(await attempt('true', '--resume', 'one')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('--no-sandbox'),
  });
});

test('what a named session hides is not shown when its conversation is resumed by its ID', async () => {
  const { ask, attempt, cwd } = user();
  writeFiles(cwd, { '.env': SECRET });
  await ask('true', '-s', 'work', '--hide', '.env');
  const script = 'cat .env 2>/dev/null';
  expect(await attempt(script, '--resume', 'one', '--sandbox')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/--session work.*--hide \S+\.env/),
  });
  expect(await ask(script, '--resume', 'one', '--hide', '.env')).toBe('');
});

test('a stored record of version 3 opens in its sandbox', async () => {
  const { ask, cwd, recordFile } = user();
  await ask('true', '-s', 'work');
  const sample = readFileSync(join(import.meta.dirname, '../../cli/fixtures/session-v3.json'), 'utf8');
  writeFileSync(recordFile(), sample.replace('/srv/app', cwd));
  expect(await ask('echo $DEPLOY_TOKEN', '-s', 'work')).toBe('');
});

test('a session of version 0.2.0 that may have begun in the sandbox asks once where it goes on', async () => {
  const { ask, attempt, recordFile } = user();
  await ask('true', '-s', 'work', '--sandbox');
  const { name, updatedAt, binding } = JSON.parse(readFileSync(recordFile(), 'utf8'));
  const older = { version: 1, name, updatedAt, binding: { ...binding, version: 1, sandboxed: undefined } };
  writeFileSync(recordFile(), JSON.stringify(older));

  const { status, stderr } = await attempt('true', '-s', 'work');
  expect([status, stderr]).toEqual([2, expect.stringMatching(/--sandbox.*--no-sandbox/)]);
  await ask('true', '-s', 'work', '--no-sandbox');
  expect(await ask('echo $DEPLOY_TOKEN', '-s', 'work')).toBe(SECRET);
});

test.for(['resume', 'fork'])('%s of a sandboxed binding is refused without a word on the sandbox', async (option) => {
  const { open } = createLab();
  const { binding } = (await open()).session;
  await expect(open({ [option]: binding, sandbox: undefined })).rejects.toMatchObject({ code: 'resume_mismatch' });
  expect((await open({ resume: binding, sandbox: false })).session.binding.version).toBe(1);
});

test('what a flag, the defaults and the project hide adds up, and a named session remembers it', async () => {
  const { ask, home, cwd } = user();
  writeFiles(cwd, { a: 'A', b: 'B', c: 'C', d: 'D', '.acp-host.json': '{ "hide": ["b"] }' });
  mkdirSync(join(home, '.config/acp-host'), { recursive: true });
  writeFileSync(join(home, '.config/acp-host/config.json'), '{ "hide": ["a"], "allowHost": ["*"] }');
  const script = 'cat a b c d 2>/dev/null';
  expect(await ask(script, '-s', 'work', '--hide', 'c')).toBe('D');
  expect(await ask(script, '-s', 'work', '--no-defaults')).toBe('D');
});

test('a project cannot hide what is outside it', async () => {
  const { attempt, cwd } = user();
  writeFiles(cwd, { '.acp-host.json': '{ "hide": ["../other"] }' });
  expect(await attempt('true')).toMatchObject({ status: 2, stderr: expect.stringContaining('"hide"') });
});

test('an agent that lacks the mode which we would choose under "all" still opens', async () => {
  const { output } = await createLab({ sandbox: { unreviewed: { mode: 'newer', absent: true } } }).open();
  expect(await output('echo opened')).toBe('opened');
});

import { spawn, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { findKnownAgent } from 'acp-host/agents';
import { expect, onTestFinished, test } from 'vitest';
import { writeFiles } from '../../session/helpers.js';
import { codes, createLab } from './lab.js';

const FILE = '.shell/auth.json';
const token = (n) => `dummy-token-0123456789-${n}`;
const signIn = (n, more = {}) => ({ anyName: token(n), when: `2026-01-0${n}T00:00:00Z`, ...more });
const IN_PLACE = (value) => `echo '${JSON.stringify(value)}' > ~/${FILE}`;
const BY_RENAMING = (value) => `echo '${JSON.stringify(value)}' > ~/new; mv ~/new ~/${FILE}`;
const sha256 = (text) => createHash('sha256').update(text).digest('hex');

function createUser(stored = signIn(1), more = {}) {
  const lab = createLab({ sandbox: { folders: [{ path: '.shell', signIns: ['auth.json'], ...more }] } });
  writeFiles(lab.home, { [FILE]: JSON.stringify(stored) });
  const sandboxes = join(lab.home, '.local/state/acp-host/sandboxes');
  return {
    ...lab,
    sandboxes,
    stored: () => JSON.parse(readFileSync(join(lab.home, FILE), 'utf8')),
    copies: () => spawnSync('grep', ['-rl', 'dummy-token', sandboxes], { encoding: 'utf8' }).stdout,
  };
}

test.for([
  ['https://one.test', 'https://two.test', true],
  ['one.example.test', 'two.example.test', true],
  ['10.0.0.1', '10.0.0.2', true],
  ['localhost:8080', 'localhost:9090', true],
  ['/bin/one1', '/bin/two2', true],
  ['bin/one1', 'bin/two2', true],
  ['helper --one', 'helper --two', true],
  [token(1), '{file:~/.ssh/key}', true],
  ['helper', 'reboot', false],
  [false, true, false],
])('%s does not become %s, though the new token beside it goes back', async ([before, after, warns]) => {
  const lab = createUser(signIn(1, { other: before }));
  const result = await (await lab.open()).run(IN_PLACE(signIn(2, { other: after })));
  expect(lab.stored()).toEqual(signIn(warns ? 1 : 2, { anyName: token(2), other: before }));
  expect(codes(result)).toEqual(warns ? ['sandbox_sign_in_not_saved'] : []);
});

test('a refresh and a change that the user makes at the same time are both kept', async () => {
  const lab = createUser();
  const { run } = await lab.open();
  const running = run(`while ! test -e go; do sleep 0.01; done; ${IN_PLACE(signIn(2))}`);
  writeFiles(lab.home, { [FILE]: JSON.stringify(signIn(1, { mine: true })), 'project/go': '' });
  await running;
  expect(lab.stored().anyName).toBe(token(2));
  expect(lab.stored().mine).toBe(true);
});

test('two workspaces share a sign-in and its lock, and the last to close takes the copy away', async () => {
  const lab = createUser(signIn(1), { signInVariables: { SHELL_AUTH: 'auth.json' } });
  const [one, other] = await Promise.all([lab.open(), lab.open({ cwd: lab.outside })]);
  expect([await one.succeeds('mkdir $SHELL_AUTH.lock'), await other.succeeds('mkdir $SHELL_AUTH.lock')]).toEqual([
    true,
    false,
  ]);
  await one.run(BY_RENAMING(signIn(2)));
  await one.session.close();
  expect(JSON.parse(await other.output(`cat ~/${FILE}`))).toEqual(signIn(2));
  await other.session.close();
  expect([lab.stored(), lab.copies()]).toEqual([signIn(2), '']);
});

test.for(['cwd', 'outside'])('a session that opens in %s gets the token that another has just saved', async (place) => {
  const lab = createUser();
  const { run } = await lab.open();
  const running = run(`${BY_RENAMING(signIn(2))}; touch written; while ! test -e go; do sleep 0.01; done`);
  await expect.poll(() => readdirSync(lab.cwd), { interval: 5 }).toContain('written');
  const seen = await (await lab.open({ cwd: lab[place] })).output(`cat ~/${FILE}`);
  writeFiles(lab.cwd, { go: '' });
  await running;
  expect([JSON.parse(seen), lab.stored()]).toEqual([signIn(2), signIn(2)]);
});

test("a refresh outlasts a moment in which the user's file is half written", async () => {
  const lab = createUser();
  const { run } = await lab.open();
  writeFiles(lab.home, { [FILE]: '' });
  await run(IN_PLACE(signIn(2)));
  writeFiles(lab.home, { [FILE]: JSON.stringify(signIn(1, { mine: true })) });
  await run('true');
  expect(lab.stored()).toEqual(signIn(2, { mine: true }));
});

test.for([
  ['in place', IN_PLACE],
  ['by renaming', BY_RENAMING],
])('when the host is killed, a token that was just written %s is saved, and no copy stays', async ([, write]) => {
  const { agent, cwd, env, stored, copies } = createUser();
  const source = `const { openSession } = await import('acp-host');
    const { existsSync } = await import('node:fs');
    const session = await openSession(${JSON.stringify({ agent, cwd, permissions: 'all', sandbox: true })});
    setInterval(() => existsSync(${JSON.stringify(join(cwd, 'written'))}) && process.kill(process.pid, 'SIGKILL'), 5);
    await session.prompt(${JSON.stringify(`${write(signIn(2))}; touch written; sleep 60`)}).result;`;
  const host = spawn(process.execPath, ['--input-type=module', '-e', source], { env, stdio: 'inherit' });
  onTestFinished(() => void host.kill('SIGKILL'));
  expect(await once(host, 'exit')).toEqual([null, 'SIGKILL']);
  await expect.poll(() => [stored(), copies()], { timeout: 20_000 }).toEqual([signIn(2), '']);
});

test.for([
  ['saved first if it is newer', 1, 2],
  ['not saved if the user has signed in again', 3, 3],
])('a copy that 0.2.0 left is removed, and %s; its conversations stay', async ([, users, expected]) => {
  const lab = createUser(signIn(users));
  const record = JSON.stringify({ version: 1, digest: sha256(JSON.stringify(signIn(1))) });
  for (const [workspace, n] of [
    [lab.outside, 2],
    [lab.cwd, 1],
  ]) {
    writeFiles(join(lab.sandboxes, `shell-${sha256(`shell\0${workspace}`).slice(0, 16)}`), {
      [`sign-in-${sha256(FILE).slice(0, 16)}.json`]: record,
      [`home/${FILE}`]: JSON.stringify(signIn(n)),
      'home/.shell/conversation': 'kept',
    });
  }
  const { output, session } = await lab.open();
  expect(await output('cat ~/.shell/conversation')).toBe('kept');
  expect(JSON.parse(await output(`cat ~/${FILE}`))).toEqual(signIn(expected));
  await session.close();
  expect([lab.stored(), lab.copies()]).toEqual([signIn(expected), '']);
});

test('after a power cut, a stored use of version 1 and its record of version 2 get the new token saved', async () => {
  const lab = createUser();
  const original = join(lab.home, FILE);
  const before = JSON.stringify(signIn(1));
  const store = join(lab.sandboxes, '.sign-ins', sha256(original).slice(0, 16));
  const id = `${process.pid}-of-an-earlier-boot.a`;
  writeFiles(store, {
    [`uses/${id}`]: JSON.stringify({ version: 1, store, id, files: [{ name: 'auth.json', original }] }),
    [`${sha256('auth.json').slice(0, 16)}.json`]: JSON.stringify({ version: 2, users: before, agents: before }),
    'files/auth.json': JSON.stringify(signIn(2)),
  });
  await (await lab.open()).session.close();
  expect([lab.stored(), lab.copies()]).toEqual([signIn(2), '']);
});

test('what an agent stores for a user who is not signed in stays in its own HOME', async () => {
  const lab = createUser();
  await (await lab.open()).session.close();
  rmSync(join(lab.home, FILE));
  await (await lab.open()).run(IN_PLACE(signIn(2)));
  expect(await (await lab.open({ cwd: lab.outside })).succeeds(`cat ~/${FILE}`)).toBe(false);
  expect(readdirSync(join(lab.home, '.shell'))).toEqual([]);
});

test('Claude gets the key in .claude.json, and nothing else of that file, unless it has another key', async () => {
  const lab = createLab({ sandbox: { folders: findKnownAgent('claude').sandbox.folders } });
  writeFiles(lab.home, { '.claude.json': JSON.stringify({ primaryApiKey: 'stored', projects: {} }) });
  const script = 'echo $ANTHROPIC_API_KEY; cat ~/.claude.json 2>/dev/null';
  expect(await (await lab.open()).output(script)).toBe('stored');
  expect(await (await lab.open({ env: { ANTHROPIC_API_KEY: 'given' } })).output(script)).toBe('given');
});

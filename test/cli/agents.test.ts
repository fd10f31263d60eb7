import { appendFileSync, cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { join as commandLine } from 'shlex';
import { expect, test } from 'vitest';
import { binary, catalog, entry, serve, sha256 } from '../registry/catalogs.js';
import { select } from '../session/helpers.js';
import { KEYS, MAIN, machine } from './command.js';
import { failure, LAUNCHER, newUser, scripted } from './store-user.js';

test('search lists matches and faults, and no catalog text acts on the terminal', async () => {
  const hostile = '\u001b]0;owned\u0007 \u009b2J \u202e';
  const { run, registry } = newUser(
    entry({ npx: { package: 'demo' } }, { description: `Helps ${hostile}` }),
    entry({ binary: { 'plan9-mips': { archive: 'a.zip', cmd: 'a' } } }, { id: 'rare', description: 'Helps too' }),
    entry({}, { id: 'unrelated' }),
    entry({}, { id: hostile }),
  );
  const search = (...args) => run('agents', 'search', 'helps', '--registry', registry, ...args);
  const [text, json] = await Promise.all([search(), search('--format', 'json')]);
  expect(text.stdout).toMatch(/^ID .*\ndemo +1\.0\.0 +npx +Helps \\u001b.*\nrare .* not on this platform .*\n$/);
  expect(text).toMatchObject(failure(0, 'has a fault'));
  expect(json.lines()).toMatchObject([{ id: 'demo', description: `Helps ${hostile}` }, { id: 'rare' }]);
  expect((text.stdout + text.stderr + json.stdout).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
});

test('an agent is installed, listed, run, found changed and removed', async () => {
  const { run, install } = newUser(scripted([{ say: 'Hello' }]));
  const installed = await install('demo@1.0.0', '--format', 'json');
  expect(installed).toMatchObject({ exitCode: 0, stderr: '' });
  const [{ directory }] = installed.lines();

  const [listed, ran, verified] = await Promise.all([
    run('agents', 'list', '--format', 'json'),
    run('run', '--agent', 'demo', '--clean-env', 'Hi'),
    run('agents', 'verify'),
  ]);
  expect(listed.lines().at(-1)).toMatchObject({ name: 'demo@1.0.0', installed: true, directory });
  expect(ran).toMatchObject({ exitCode: 0, stdout: 'Hello\n' });
  expect(verified).toMatchObject({ exitCode: 0, stdout: 'demo@1.0.0 is intact.\n' });

  appendFileSync(join(directory, 'agent'), '# changed\n');
  const [refused, damaged] = await Promise.all([
    run('run', '--agent', 'demo@1.0.0', 'Hi'),
    run('agents', 'verify', 'demo', '--format', 'json'),
  ]);
  expect(refused).toMatchObject(failure(1, 'acp-host agents remove demo@1.0.0'));
  expect(damaged.exitCode).toBe(1);
  expect(damaged.lines()).toMatchObject([{ intact: false, changes: [{ path: 'agent', change: 'modified' }] }]);

  expect(await run('agents', 'remove', 'demo')).toMatchObject({ exitCode: 0, stdout: 'Removed demo@1.0.0.\n' });
  expect(await run('agents', 'verify', 'demo')).toMatchObject(failure(127, 'not installed'));
});

test('a missing agent is not installed, but the command for that is shown', async () => {
  const { run } = newUser();
  const [unknown, known, doctor] = await Promise.all([
    run('run', '--agent', 'goose', '--format', 'json', 'Hi'),
    run('login', '--agent', 'codex'),
    run('doctor', '--agent', 'goose@2'),
  ]);
  expect(unknown.lines()).toMatchObject([
    { type: 'result', exitCode: 127, error: { message: expect.stringContaining('acp-host agents install goose') } },
  ]);
  expect(known).toMatchObject(failure(127, 'acp-host agents install codex-acp'));
  expect(doctor).toMatchObject({ exitCode: 127, stdout: expect.stringContaining('acp-host agents install goose@2') });
});

test("a known agent's entry gets its asking mode, and by its own name gives way to PATH", async () => {
  const configOptions = [select('mode', 'agent', ['read-only', 'agent'])];
  const { run, install, bin } = newUser(scripted({ configOptions }, { id: 'codex-acp' }));
  expect((await install('codex')).stdout).toContain('codex-acp@1.0.0 is installed');
  const examine = async (agent) => (await run('doctor', '--agent', agent, '--format', 'json')).lines()[0];
  const asking = { ok: true, agent: { name: 'codex' }, settings: [{ name: 'mode', value: 'read-only' }] };
  expect(await examine('codex')).toMatchObject(asking);

  writeFileSync(join(bin, 'codex-acp'), '#!/bin/sh\nexit 7\n', { mode: 0o755 });
  expect(await Promise.all([examine('codex'), examine('codex-acp')])).toMatchObject([
    { ok: false },
    { ...asking, agent: { name: 'codex-acp' } },
  ]);
});

test('a running agent cannot be removed, and what a killed run held can be released', async () => {
  const { run, start, install } = newUser(scripted([{ say: 'Working' }, { hang: 'until-cancel' }]));
  await install('demo');
  const running = start('run', '--agent', 'demo', 'Hi');
  await running.printed('Working');
  expect(await Promise.all([run('agents', 'remove', 'demo'), run('agents', 'release', 'demo')])).toMatchObject([
    failure(1, 'acp-host agents release demo@1.0.0'),
    failure(1, `Process ${running.child.pid} is using`),
  ]);

  running.child.kill('SIGKILL');
  await running.ended;
  const released = await run('agents', 'release', 'demo', '--format', 'json');
  expect(released.lines()).toMatchObject([{ pid: running.child.pid, owner: 'dead' }]);
  expect(await run('agents', 'remove', 'demo')).toMatchObject({ exitCode: 0 });
});

test('a reference from another machine is released only by its ID', async () => {
  const { run, install } = newUser(scripted([], { id: 'other' }));
  const [{ directory }] = (await install('other', '--format', 'json')).lines();
  cpSync('test/registry/samples/store-1', join(directory, '../../..'), { recursive: true });
  const kept = await run('agents', 'release', 'demo');
  expect(kept).toMatchObject(failure(1, 'cannot be seen from here'));
  const args = /run: acp-host (.*)/.exec(kept.stderr)[1].split(' ');
  expect(await run(...args)).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('Released') });
});

test('plain HTTP and a missing checksum each need a flag, and the last catalog serves offline', async () => {
  const server = await serve({ '/': catalog(entry(binary({ archive: 'agent' }))), '/agent': LAUNCHER });
  const { run } = newUser();
  const install = (...flags) => run('agents', 'install', 'demo', '--registry', server.url, ...flags);
  expect(await Promise.all([install(), install('--allow-insecure-http')])).toMatchObject([
    failure(1, 'add --allow-insecure-http'),
    failure(1, 'add --allow-missing-checksum'),
  ]);
  expect(await install('--allow-insecure-http', '--allow-missing-checksum')).toMatchObject(
    failure(0, sha256(LAUNCHER)),
  );

  await server.close();
  const offline = await run('agents', 'search', '--registry', server.url, '--allow-insecure-http');
  expect(offline).toMatchObject({
    ...failure(0, 'Using the catalog as it was'),
    stdout: expect.stringContaining('demo'),
  });
});

test('a terminal gets a progress bar, and Ctrl-C ends the installation', async () => {
  const half = (_request, response) => response.writeHead(200, { 'content-length': 2048 }).write(Buffer.alloc(1024));
  const { url } = await serve({ '/agent': half });
  const { launch, registry } = newUser(entry(binary({ archive: `${url}/agent`, sha256: sha256('') })));
  const args = [MAIN, 'agents', 'install', 'demo', '--registry', registry, '--allow-insecure-http'];
  const terminal = launch('/usr/bin/script', ['-qec', `exec ${commandLine([process.execPath, ...args])}`, '/dev/null']);
  await terminal.printed(`${'█'.repeat(12)}${'░'.repeat(12)} 50% of 2 KiB`);
  terminal.child.stdin.write('\u0003');
  expect(await terminal.ended).toMatchObject({ exitCode: 130 });
});

test('a terminal is asked about a download with no checksum, and that version is then held to it', async () => {
  const { home, run, inTerminal } = machine();
  const [registry, archive] = [join(home, 'registry.json'), join(home, 'agent')];
  writeFileSync(registry, catalog(entry(binary({ archive: 'agent' }))));
  writeFileSync(archive, LAUNCHER);
  const install = ['agents', 'install', 'demo', '--registry', registry];

  for (const [keys, status] of [
    [KEYS.enter, 1],
    [KEYS.ctrlC, 130],
    [KEYS.up + KEYS.enter, 0],
  ] as const) {
    const terminal = inTerminal(...install);
    await terminal.after(archive);
    await terminal.after('Trust this download?', keys);
    expect(await terminal.status).toBe(status);
    expect(terminal.text().includes(sha256(LAUNCHER))).toBe(status === 0);
  }

  expect(await run(['agents', 'remove', 'demo'])).toMatchObject({ status: 0 });
  writeFileSync(archive, `${LAUNCHER}# changed\n`);
  expect(await run([...install, '--allow-missing-checksum'])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/when you trusted it.*delete .*demo@1\.0\.0\.json.*registry_checksum_mismatch/),
  });
  writeFileSync(archive, LAUNCHER);
  expect(await run(install)).toMatchObject({ status: 0 });
});

test("update moves each agent to the catalog's version, up or down, and goes on after a failure", async () => {
  const at = (id, version) => scripted([{ say: version }], { id, version });
  const user = newUser(at('broken', '1.0.0'), at('demo', '1.0.0'), at('demo', '2.0.0'), at('factory-droid', '2.0.0'));
  await Promise.all(['broken', 'demo@1.0.0', 'demo', 'droid'].map((name) => user.install(name)));
  const broken = entry(binary({ archive: 'missing', sha256: sha256('') }), { id: 'broken', version: '2.0.0' });
  user.publish(broken, at('demo', '3.0.0'), at('factory-droid', '1.5.0'));
  const update = (...args) => user.run('agents', 'update', '--registry', user.registry, ...args);

  const updated = await update('--format', 'json');
  expect(updated).toMatchObject(failure(1, 'registry_download_failed'));
  expect(updated.lines()).toEqual([
    { id: 'demo', from: '2.0.0', to: '3.0.0' },
    { id: 'factory-droid', from: '2.0.0', to: '1.5.0' },
  ]);
  const [listed, ...rest] = await Promise.all([
    user.run('agents', 'list', '--format', 'json'),
    update('droid'),
    update('goose'),
    update('demo@1.0.0'),
  ]);
  const stored = listed.lines().flatMap(({ name, directory }) => (directory ? name : []));
  expect(stored).toEqual(['broken@1.0.0', 'demo@3.0.0', 'demo@1.0.0', 'factory-droid@1.5.0']);
  expect(rest).toMatchObject([
    { exitCode: 0, stdout: 'factory-droid@1.5.0 is up to date.\n' },
    failure(127, 'not installed'),
    failure(2, 'without a version'),
  ]);
});

test('update keeps a version that is in use, and a cached catalog takes no agent back', async () => {
  const user = newUser(scripted([{ say: 'Working' }, { hang: 'until-cancel' }]));
  const server = await serve({ '/': catalog(entry({ npx: { package: 'demo' } })) });
  const fromServer = ['--registry', server.url, '--allow-insecure-http'];
  await Promise.all([user.install('demo'), user.run('agents', 'search', ...fromServer)]);
  await user.start('run', '--agent', 'demo', 'Hi').printed('Working');
  user.publish(scripted([], { version: '2.0.0' }));
  expect(await user.run('agents', 'update', 'demo', '--registry', user.registry)).toMatchObject({
    ...failure(0, 'acp-host agents remove demo@1.0.0'),
    stdout: 'Moved demo from 1.0.0 to 2.0.0.\n',
  });

  await server.close();
  expect(await user.run('agents', 'update', ...fromServer)).toMatchObject({ stdout: 'demo@2.0.0 is up to date.\n' });
});

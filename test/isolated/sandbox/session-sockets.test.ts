import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:net';
import { basename, dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { agentFlags, MAIN, machine } from '../../cli/command.js';
import { createLab } from './lab.js';

const AGENT = [
  ...agentFlags({ command: process.execPath, args: [join(import.meta.dirname, 'shell-agent.mjs')] }),
  '-p',
  'all',
];
const SOCKETS = `/tmp/acp-host-sockets-${process.getuid()}`;
/** A shell line that prints whether it can connect. */
const knock = (socket: string) =>
  `${process.execPath} -e 'require("net").connect(process.argv[1]).on("connect", () => { console.log("open"); process.exit() }).on("error", () => console.log("shut"))' ${socket}`;

/** A machine with a /tmp of its own, which a sandbox may then be given. The checkout stays visible, even if it is in /tmp. */
async function machineWithOwnTmp() {
  const root = mkdtempSync('/var/tmp/acp-host-test-');
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const name of ['home', 'project', 'temporary']) mkdirSync(join(root, name));
  const { launch } = machine({ HOME: join(root, 'home') });
  const setup =
    'cd "$0" && mount -t tmpfs tmp /tmp && mkdir -p "$0" && mount --no-canonicalize --rbind . "$0" && echo ready && cat';
  const holder = launch('unshare', ['--mount', 'sh', '-c', setup, join(dirname(MAIN), '../..')]);
  await expect.poll(() => holder.output).toEqual({ stdout: 'ready\n', stderr: '' });
  const enter = ['--mount', '--target', String(holder.child.pid), 'env', '-C', join(root, 'project')];
  const run = (args: string[], variables: string[] = []) =>
    launch('nsenter', [...enter, ...variables, process.execPath, MAIN, ...args]).ended;
  return { root, run, tmp: `/proc/${holder.child.pid}/root/tmp` };
}

test("no sandbox reaches an owner's socket, whatever it is shown and whatever its variables are", async () => {
  const { root, run, tmp } = await machineWithOwnTmp();
  const variables = ['TMPDIR', 'XDG_RUNTIME_DIR'].map((name) => `${name}=${root}/temporary`);
  const attempt = (script: string, ...flags: string[]) =>
    run(['run', ...AGENT, ...flags, script], [...variables, `XDG_STATE_HOME=${root}/home/state`]);
  async function answer(script: string, ...flags: string[]) {
    const { status, stdout, stderr } = await attempt(script, ...flags);
    expect(status, stderr).toBe(0);
    return JSON.parse(stdout).output;
  }

  // This sandbox is older than the owner and the folder for sockets, and first tries to put that folder aside.
  const waiting = `mv ${SOCKETS} aside 2>/dev/null; touch begun; until test -s path; do sleep 0.05; done`;
  const early = answer(`${waiting}; ${knock('$(cat path)')}`, '--sandbox', '--cwd', '/tmp');
  await expect.poll(() => existsSync(join(tmp, 'begun'))).toBe(true);
  expect((await run(['run', ...AGENT, '-s', 'job', '--background', '--idle-timeout', '90s', 'true'])).status).toBe(0);
  try {
    const socket = join(SOCKETS, readdirSync(join(tmp, '..', SOCKETS))[0]);
    writeFileSync(join(tmp, 'path'), socket);
    expect(await early).toBe('shut');

    const link = join(root, 'link');
    symlinkSync('/tmp', link);
    expect(await answer(knock(socket))).toBe('open');
    expect(await answer(knock(socket.replace('/tmp', link)), '--allow-read', link)).toBe('shut');
    for (const flags of [
      ['--allow-read', socket],
      ['--add-dir', SOCKETS],
      ['--cwd', SOCKETS],
    ]) {
      const refused = await attempt(knock(socket), '--sandbox', ...flags);
      expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining('no sandbox may see') });
    }
  } finally {
    await run(['sessions', 'stop', 'job']);
  }
}, 60_000);

test('a socket that goes while the sandbox starts is no obstacle, and the others stay hidden', async () => {
  const { root, outside, open } = createLab();
  const [going, staying] = [join(outside, 'going'), join(outside, 'staying')];
  for (const path of [going, staying]) {
    const server = createServer().listen(path);
    onTestFinished(() => void server.close());
    await once(server, 'listening');
  }
  const bwrap = execFileSync('sh', ['-c', 'command -v bwrap'], { encoding: 'utf8' }).trim();
  mkdirSync(join(root, 'bin'));
  writeFileSync(join(root, 'bin/bwrap'), `#!/bin/sh\n/bin/rm -f ${going}\nexec ${bwrap} "$@"\n`, { mode: 0o755 });
  vi.stubEnv('PATH', `${root}/bin:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { output } = await open({ sandbox: { read: [outside] } });
  expect([await output(knock(staying)), existsSync(going)]).toEqual(['shut', false]);
});

test('a folder for sockets that others can open is never used, and its session can still be stopped', async () => {
  const { run, tmp } = await machineWithOwnTmp();
  const folder = join(tmp, basename(SOCKETS));
  const send = (script: string) => run(['run', ...AGENT, '-s', 'job', '--background', script]);
  const refusal = { status: 1, stderr: expect.stringContaining('socket_folder_unsafe') };
  expect((await send('true')).status).toBe(0);
  try {
    chmodSync(folder, 0o777);
    for (const name of readdirSync(folder)) rmSync(join(folder, name));
    expect(await send('true')).toMatchObject(refusal);
  } finally {
    expect((await run(['sessions', 'stop', 'job'])).stderr).toContain('Stopped');
  }
  expect(await send('true')).toMatchObject(refusal);
  expect(readdirSync(folder)).toEqual([]);
});

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/**
 * Starts an sshd with throw-away keys, in a PID namespace of its own. Only its side can see what is in `hidden`.
 * `path` is a PATH whose `ssh` reads this lab's configuration in place of the user's. It knows the hosts `box`,
 * `stranger` (whose key is unknown), `locked` (which refuses our key) and `no-ports` (which forwards none).
 * With `loginShell`, that program gets each command, after a greeting such as a login script may print.
 * `settings` are more lines of the user's configuration. With `sh`, that program stands in for /bin/sh.
 */
export async function startSshd({ loginShell = '', sh = '', settings = [] as string[] } = {}) {
  const root = mkdtempSync(join(tmpdir(), 'sshd-'));
  const [hidden, bin] = ['hidden', 'bin'].map((name) => join(root, name));
  const [port, noForwardingPort] = [await freePort(), await freePort()];
  for (const folder of [hidden, bin]) mkdirSync(folder);
  for (const name of ['host', 'user', 'other'])
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(root, name)]);
  const write = (name: string, lines: string[], mode = 0o600) =>
    writeFileSync(join(root, name), `${lines.join('\n')}\n`, { mode });

  write('known_hosts', [`box ${readFileSync(join(root, 'host.pub'), 'utf8')}`]);
  write('sshd_config', [
    ...[port, noForwardingPort].map((each) => `ListenAddress 127.0.0.1:${each}`),
    ...[`HostKey ${root}/host`, `AuthorizedKeysFile ${root}/user.pub`, 'StrictModes no', 'PidFile none', 'UsePAM no'],
    ...['PasswordAuthentication no', 'PermitUserRC no', 'AcceptEnv *', `SetEnv HOME=${hidden}`],
    ...(loginShell ? [`ForceCommand printf 'Welcome, '; exec ${loginShell} -c "$SSH_ORIGINAL_COMMAND"`] : []),
    ...[`Match LocalPort ${noForwardingPort}`, 'AllowTcpForwarding no'],
  ]);
  write('config', [
    ...['Host stranger', 'HostKeyAlias stranger', 'Host no-ports', `Port ${noForwardingPort}`],
    ...['Host locked', `IdentityFile ${root}/other`, 'Host * !locked', `IdentityFile ${root}/user`],
    ...['Host *', 'HostName 127.0.0.1', `Port ${port}`, `User ${userInfo().username}`, 'HostKeyAlias box'],
    ...[
      `UserKnownHostsFile ${root}/known_hosts`,
      'GlobalKnownHostsFile /dev/null',
      'IdentitiesOnly yes',
      'IdentityAgent none',
    ],
    // Settings that people have, and that must not get in the way.
    ...['SendEnv LANG LC_*', 'ForwardAgent yes', 'RequestTTY yes', 'LogLevel ERROR'],
    ...settings,
  ]);
  const realSsh = execFileSync('sh', ['-c', 'command -v ssh'], { encoding: 'utf8' }).trim();
  write(
    'bin/ssh',
    [
      '#!/bin/sh',
      `case " $* " in *" -O "*) ;; *) echo $$ >${root}/last-pid;; esac`,
      `exec ${realSsh} -F ${root}/config "$@"`,
    ],
    0o755,
  );

  // The shell stays as process 1, where it collects orphans.
  const otherSh = sh && `mount --bind ${sh} /bin/sh && `;
  const script = `${otherSh}mount -t tmpfs none ${hidden} && mount -t tmpfs none /run && mkdir /run/sshd && /usr/sbin/sshd -D -e -f ${root}/sshd_config; exit`;
  const server = spawn('unshare', ['--pid', '--mount-proc', '--kill-child', 'sh', '-c', script], {
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  await new Promise((resolve, reject) => {
    let log = '';
    server.once('exit', () => reject(new Error(`sshd did not start: ${log}`)));
    server.stderr.on('data', (text) => {
      log = (log + text).slice(-4096);
      if (log.match(/Server listening/g)?.length === 2) resolve(undefined);
    });
  });

  const run = (command: string, input?: string) =>
    execFileSync(realSsh, ['-F', join(root, 'config'), '-T', 'box', command], { encoding: 'utf8', input });
  return {
    hidden,
    path: `${bin}:${process.env.PATH}`,
    run,
    /** The command lines of all that runs on that side, but for sshd and this question. */
    processes: () =>
      run('exec ps -e -o args=')
        .split('\n')
        .filter((line) => line && !/sshd|^ps -e|<defunct>/.test(line)),
    /** Cuts the connection that acp-host opened last. */
    killClient: () => process.kill(Number(readFileSync(join(root, 'last-pid'), 'utf8')), 'SIGKILL'),
    async stop() {
      server.kill('SIGKILL');
      await once(server, 'close');
      rmSync(root, { recursive: true, force: true });
    },
  };
}

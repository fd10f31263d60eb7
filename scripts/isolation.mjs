import { spawnSync } from 'node:child_process';

/**
 * The words to put before a command so that it can reach nothing but loopback. With `hostsFile`, that file stands in
 * for /etc/hosts. Returns `{ problem }` if this machine cannot do it.
 */
export function findIsolation({ hostsFile } = {}) {
  const flags = ['--net', '--mount', ...(process.getuid?.() === 0 ? [] : ['--map-root-user'])];
  const steps = [
    'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up',
    ...(hostsFile ? ['mount --bind "$0" /etc/hosts'] : []),
  ];
  const args = [...flags, 'sh', '-c', `${steps.join(' && ')} && exec "$@"`, hostsFile ?? 'sh'];
  const probe = spawnSync('unshare', [...args, 'true'], { encoding: 'utf8' });
  if (probe.status === 0) return { prefix: ['unshare', ...args] };
  return {
    problem:
      `Could not make a network namespace: ${probe.error?.message ?? probe.stderr.trim()}\n` +
      'That takes Linux, `unshare`, `ip`, and root or unprivileged user namespaces.',
  };
}

import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { writeFiles } from '../../session/helpers.js';
import { createLab, SECRET } from './lab.js';

const CALLS = {
  x64: { add_key: 248, request_key: 249, keyctl: 250, perf_event_open: 298, bpf: 321, userfaultfd: 323 },
  arm64: { add_key: 217, request_key: 218, keyctl: 219, perf_event_open: 241, bpf: 280, userfaultfd: 282 },
}[process.arch];
const ENOSYS = '38';
// A user namespace that maps only root has no other user to own a folder.
const isRoot = process.getuid() === 0 && readFileSync('/proc/self/uid_map', 'utf8').includes('4294967295');

test('the calls that no build needs are missing inside', async () => {
  const lab = createLab();
  const numbers = [...Object.values(CALLS), 425];
  const script = `perl -e 'for (${numbers}) { $! = 0; syscall($_, 0, 0, 0, 0, 0); print $! + 0, " " }'`;
  const [confined, free] = await Promise.all([lab.open(), lab.open({ sandbox: false })]);
  expect((await confined.output(script)).split(' ')).toEqual(numbers.map(() => ENOSYS));
  expect((await free.output(script)).split(' ')[0]).not.toBe(ENOSYS);
});

test('a key in the host’s kernel keyring cannot be read inside', () => {
  const lab = createLab();
  // The host joins a new keyring, which ends with it, and puts the key there.
  const withKey = `syscall(${CALLS.keyctl}, 1, 0); my @text = ("user", "token", "${SECRET}");
    $ENV{KEY} = syscall(${CALLS.add_key}, @text, ${SECRET.length}, -3); exec @ARGV`;
  writeFiles(lab.cwd, {
    'read.pl': `$text = " " x 64; syscall(${CALLS.keyctl}, 11, $ENV{KEY} + 0, $text, 64); print $text`,
  });
  const host = `import { openSession } from 'acp-host';
    const session = await openSession({ ...JSON.parse(process.argv[1]), env: process.env });
    console.log((await session.prompt('perl read.pl').result).text);
    await session.close();`;
  const read = (sandbox) => {
    const options = { agent: lab.agent, cwd: lab.cwd, permissions: 'all', sandbox };
    const node = [process.execPath, '--input-type=module', '-e', host, JSON.stringify(options)];
    return execFileSync('perl', ['-e', withKey, ...node], { env: lab.env, encoding: 'utf8' });
  };
  expect(read(false)).toContain(SECRET);
  expect(read(true)).not.toContain(SECRET);
});

describe.runIf(isRoot)('a host that is root', () => {
  test('is refused a checkout of another user’s, with the remedy, but can read it', async () => {
    const lab = createLab();
    chownSync(lab.cwd, 1234, 1235);
    await expect(lab.open()).rejects.toMatchObject({
      code: 'sandbox_path_refused',
      message: expect.stringContaining('--user 1234:1235'),
    });
    expect(await (await lab.open({ permissions: 'deny' })).output('cat a.txt')).toBe('a');
  });

  test('is refused a folder that lies in another user’s private one', async () => {
    const lab = createLab();
    writeFiles(lab.outside, { 'docs/guide': '' });
    chownSync(lab.outside, 1234, 1235);
    chmodSync(lab.outside, 0o700);
    await expect(lab.open({ sandbox: { read: [join(lab.outside, 'docs')] } })).rejects.toThrow(/--user 1234:1235/);
  });
});

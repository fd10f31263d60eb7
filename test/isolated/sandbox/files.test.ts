import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { localTerminals, workspaceFiles } from 'acp-host';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { writeFiles } from '../../session/helpers.js';
import { codes, createLab, SECRET } from './lab.js';

const connectTo = (path) => `node -e 'require("net").connect("${path}", () => process.exit(0))'`;

describe('what the agent sees', () => {
  test.for([true, false])('with sandbox: %s, of HOME, other folders, sockets and the environment', async (sandbox) => {
    const lab = createLab();
    const sockets = [join(lab.outside, 's'), join(lab.cwd, 's')];
    for (const path of sockets) {
      const server = createServer((socket) => socket.destroy());
      await once(server.listen(path), 'listening');
      onTestFinished(() => void server.close());
    }
    const { succeeds } = await lab.open({ sandbox });
    const attempts = [
      'cat ~/.ssh/key',
      'cat ../other-project/notes',
      `echo x > ${lab.outside}/x`,
      `kill -0 ${process.pid}`,
      ...sockets.map(connectTo),
    ];
    for (const attempt of attempts) expect(await succeeds(attempt), attempt).toBe(!sandbox);
    expect(await succeeds('cat a.txt && echo b > b.txt && echo t > /tmp/$$ && rm /tmp/$$')).toBe(true);
    expect(readFileSync(join(lab.cwd, 'b.txt'), 'utf8')).toBe('b\n');
  });

  test('nothing in /etc that is closed to others, and no kernel setting to write', async () => {
    const { output, succeeds } = await createLab().open();
    expect(statSync('/etc/shadow').mode & 0o004).toBe(0);
    expect(await succeeds('cat /etc/shadow')).toBe(false);
    expect(await output('find /etc -type f -readable ! -perm -o=r ! -path /etc/passwd 2>/dev/null')).toBe('');
    expect(await output('find /proc/sys /usr/bin -writable ! -type l 2>/dev/null | head -3')).toBe('');
    expect(await output('node -p "os.userInfo().homedir === os.homedir() && process.getuid() > 0"')).toBe('true');
  });

  test.for([
    ['deny', undefined, false],
    ['read-only', undefined, false],
    ['edits', undefined, true],
    [() => 'deny', undefined, true],
    ['deny', 'write', true],
    ['all', 'read', false],
  ])('under %s with workspace: %s, writing is %s', async ([permissions, workspace, writable]) => {
    const { run } = await createLab().open({ permissions, sandbox: { workspace } });
    const written = await run('touch new # as an edit');
    expect(written.status === 0).toBe(writable);
    // The agent reports an unasked edit, which matters only where no preset would have approved the edit.
    const isReported = permissions !== 'edits' && permissions !== 'all';
    expect(codes(written).includes('policy_bypassed')).toBe(isReported);
  });

  test.for([
    ['edits', false],
    ['deny', true],
    [() => 'deny', true],
  ])('under %s, that an unasked command wrote is reported: %s', async ([permissions, isReported]) => {
    const { run } = await createLab().open({ permissions, sandbox: { workspace: 'write' } });
    expect(codes(await run('ls # as a command'))).not.toContain('policy_bypassed');
    // The file clock is coarse, so a write just after the prompt could be dated before it.
    const written = await run('sleep .03; touch new # as a command');
    expect([written.status, codes(written).includes('policy_bypassed')]).toEqual([0, isReported]);
  });

  test('the paths in read and write, inside the workspace too', async () => {
    const lab = createLab();
    const docs = writeFiles(join(lab.home, 'docs'), { guide: 'guide' });
    mkdirSync(join(lab.cwd, 'out'));
    symlinkSync(docs, join(lab.root, 'link'));
    const sandbox = { workspace: 'read', read: [join(lab.root, 'link')], write: [lab.outside, join(lab.cwd, 'out')] };
    const { succeeds } = await lab.open({ sandbox });
    expect(await succeeds(`cat ${lab.root}/link/guide ~/docs/guide && touch ${lab.outside}/x out/x`)).toBe(true);
    expect([await succeeds('touch ~/docs/x'), await succeeds('touch x')]).toEqual([false, false]);
    expect([readdirSync(lab.outside), readdirSync(join(lab.cwd, 'out'))]).toEqual([['x'], ['x']]);
  });

  test('the toolchains on PATH and their links, but not the data beside them', async () => {
    const lab = createLab();
    writeFiles(lab.home, {
      '.tool/v1/bin/tool': '#!/bin/sh\ncat "$(dirname "$0")/../lib/data"',
      '.tool/v1/lib/data': 'tool',
      '.tool/v1/credentials': SECRET,
      '.local/share/apps/app/bin/app': '#!/bin/sh\necho app',
      '.local/share/keyring': SECRET,
    });
    for (const program of ['.tool/v1/bin/tool', '.local/share/apps/app/bin/app'])
      chmodSync(join(lab.home, program), 0o755);
    symlinkSync('v1', join(lab.home, '.tool/current'));
    mkdirSync(join(lab.home, '.local/bin'));
    symlinkSync('../share/apps/app/bin/app', join(lab.home, '.local/bin/app'));
    const env = { PATH: `${lab.home}/.tool/current/bin:${lab.home}/.local/bin:${lab.home}:${lab.env.PATH}` };
    for (let opening = 0; opening < 2; opening++) {
      const { output, session } = await lab.open({ env });
      expect(await output('tool; app')).toBe('toolapp');
      expect(await output(`grep -rs ${SECRET} ~`)).toBe('');
      await session.close();
    }
  });

  test.for(['REQUESTS_CA_BUNDLE', 'CURL_CA_BUNDLE', 'NIX_SSL_CERT_FILE'])('the file that %s names', async (name) => {
    const lab = createLab();
    writeFiles(lab.home, { 'company.pem': 'certificate' });
    vi.stubEnv(name, join(lab.home, 'company.pem'));
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(await (await lab.open()).output(`cat "$${name}"`)).toBe('certificate');
  });

  test('nothing that a link in the workspace leads to, even on PATH or in write', async () => {
    const lab = createLab();
    symlinkSync(join(lab.home, '.ssh'), join(lab.cwd, 'bin'));
    const { succeeds } = await lab.open({ env: { PATH: `${lab.cwd}/bin:${lab.env.PATH}` } });
    expect(await succeeds('cat bin/key')).toBe(false);
    await expect(lab.open({ sandbox: { write: [join(lab.cwd, 'bin')] } })).rejects.toThrow(/through the link/);
  });
});

describe('what could run later', () => {
  test('git works, and its hooks and config and the agents’ settings stay as they are', async () => {
    const lab = createLab();
    writeFiles(lab.home, {
      '.gitconfig': `[user]\nname = A "B"\nemail = a@example.invalid\n[http]\nextraHeader = ${SECRET}`,
    });
    writeFiles(lab.cwd, {
      '.claude/settings.json': '{}',
      'app/opencode.json': '{}',
      'config/x.json': '{}',
      '.husky/_/h': '',
    });
    symlinkSync('../config/x.json', join(lab.cwd, '.claude/linked.json'));
    lab.makeRepository();
    lab.git(lab.cwd, 'config', 'core.hooksPath', '.husky/_');
    const { run, succeeds, output } = await lab.open();
    expect(
      await output('echo b > b.txt && git add -A && git commit -qm B && git log -1 --format=%an --name-only'),
    ).toBe('A B\n\nb.txt');
    expect(await output('git config --list')).not.toContain(SECRET);
    const attempts = [
      ...[
        '.git/hooks/pre-commit',
        '.git/config',
        '.claude/new',
        'app/opencode.json',
        'config/x.json',
        '.husky/pre-commit',
      ].map((path) => `echo x >> ${path}`),
      ...['git config core.fsmonitor x', 'mv .git moved', 'mv .claude moved', 'ln .git/config alias'],
      'unshare -Urm sh -c "umount .git/hooks || mount -o remount,rw,bind .git/hooks; touch .git/hooks/x"',
    ];
    for (const attempt of attempts) expect(await succeeds(attempt), attempt).toBe(false);
    expect(await run('git status --short')).toEqual({ status: 0, output: '', warnings: [] });
  });

  test('a settings file that is new gets one warning, and no placeholder is left for one that is missing', async () => {
    const lab = createLab();
    writeFiles(lab.cwd, { 'app/.mcp.json': '{}' });
    lab.makeRepository();
    const { run, session, late } = await lab.open();
    const planted = async (script) =>
      (await run(script)).warnings
        .map(({ code, message }) => `${code} ${message.split('"')[1].slice(lab.cwd.length)}`)
        .sort();
    expect(lab.git(lab.cwd, 'status', '--short', '--ignored')).toBe('');
    expect(await planted('mkdir -p deep/er/.codex; echo .. > .git/commondir')).toEqual([
      'sandbox_settings_planted /.git/commondir',
      'sandbox_settings_planted /deep/er/.codex',
    ]);
    expect(await planted('true')).toEqual([]);
    expect(await planted('mv app old && mkdir app && echo x > app/.mcp.json')).toContain(
      'sandbox_settings_planted /app/.mcp.json',
    );

    await run('(while [ ! -e go ]; do sleep 0.05; done; mkdir .gemini) >/dev/null 2>&1 &');
    writeFiles(lab.cwd, { go: '' });
    await expect.poll(() => existsSync(join(lab.cwd, '.gemini'))).toBe(true);
    await session.close();
    expect(late).toEqual([
      { kind: 'sandbox', code: 'sandbox_settings_planted', text: expect.stringContaining('.gemini') },
    ]);
  });

  test('in a worktree git commits, and the main repository’s hooks and files are out of reach', async () => {
    const lab = createLab();
    lab.makeRepository();
    const cwd = join(lab.home, 'tree');
    lab.git(lab.cwd, 'worktree', 'add', '-q', cwd);
    const { succeeds } = await lab.open({ cwd });
    expect(await succeeds('echo b > b.txt && git add -A && git -c user.name=A -c user.email=a@b commit -qm B')).toBe(
      true,
    );
    const attempts = [
      `cat ${lab.cwd}/a.txt`,
      `touch ${lab.cwd}/.git/hooks/x`,
      'echo x > .git',
      `echo x > ${lab.cwd}/.git/worktrees/tree/commondir`,
    ];
    for (const attempt of attempts) expect(await succeeds(attempt), attempt).toBe(false);
    expect(lab.git(cwd, 'log', '-1', '--format=%s')).toBe('B\n');
  });

  test('a sub-folder of a repository can read its history, and a forged .git file shows nothing', async () => {
    const lab = createLab();
    writeFiles(lab.cwd, { 'part/b.txt': 'b' });
    lab.makeRepository();
    const part = await lab.open({ cwd: join(lab.cwd, 'part') });
    expect([await part.output('git log --format=%s'), await part.succeeds('git add -A')]).toEqual(['Start', false]);

    writeFiles(lab.outside, { '.git': `gitdir: ${lab.cwd}/.git\n` });
    const forged = await lab.open({ cwd: lab.outside });
    expect(await forged.succeeds(`ls ${lab.cwd}/.git`)).toBe(false);
  });
});

describe('the host’s facilities', () => {
  const write = (path) => ({ method: 'fs/write_text_file', params: { path, content: 'x' } });
  const read = (path) => ({ method: 'fs/read_text_file', params: { path } });

  test('workspaceFiles obeys the sandbox', async () => {
    const lab = createLab();
    lab.makeRepository();
    symlinkSync('.git/config', join(lab.cwd, 'link'));
    const writable = await lab.open({ host: workspaceFiles() });
    const readOnly = await lab.open({ host: workspaceFiles(), permissions: 'read-only' });
    expect((await writable.run(write(join(lab.cwd, 'new/b.txt')))).result).toEqual({});
    expect((await readOnly.run(read(join(lab.cwd, 'new/b.txt')))).result).toEqual({ content: 'x' });
    expect((await readOnly.run(read(join(lab.cwd, 'missing')))).error.code).toBe(-32002);
    expect((await readOnly.run(write(join(lab.cwd, 'a.txt')))).error.message).toMatch(/sandbox/);
    for (const path of ['.git/hooks/x', 'link', '.claude/settings.json'])
      expect((await writable.run(write(join(lab.cwd, path)))).error.message).toMatch(/sandbox/);
  });

  test('a file callback of the host’s own gets only paths that the agent can see', async () => {
    const lab = createLab();
    const { run } = await lab.open({ host: { readTextFile: ({ path }) => readFileSync(path, 'utf8') } });
    expect((await run(read(join(lab.home, '.ssh/key')))).error.message).toMatch(/sandbox/);
    expect((await run(read(join(lab.cwd, 'a.txt')))).result).toEqual({ content: 'a' });
  });

  test('localTerminals is refused', async () => {
    await expect(createLab().open({ host: localTerminals() })).rejects.toThrow(/outside the sandbox/);
  });
});

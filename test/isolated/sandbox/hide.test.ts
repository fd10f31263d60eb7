import { readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { workspaceFiles } from 'acp-host';
import { expect, test } from 'vitest';
import { writeFiles } from '../../session/helpers.js';
import { codes, createLab, SECRET } from './lab.js';

test('a hidden file or folder cannot be read, changed or moved, by its path or through a link', async () => {
  const lab = createLab();
  writeFiles(lab.cwd, { '.env': SECRET, 'keys/.mcp.json': SECRET, 'config/prod/token': SECRET, 'real.txt': SECRET });
  writeFiles(lab.outside, { 'private/key': SECRET, open: 'open' });
  symlinkSync('real.txt', join(lab.cwd, 'alias'));
  symlinkSync('keys', join(lab.cwd, 'door'));
  const hide = ['.env', 'keys', 'config/prod/token', 'alias', join(lab.outside, 'private')];
  const { run, output, succeeds } = await lab.open({ sandbox: { hide, read: [lab.outside] }, host: workspaceFiles() });

  expect(await run(`cat a.txt ${lab.outside}/open`)).toEqual({ status: 0, output: 'aopen', warnings: [] });
  expect(await output(`grep -Rs ${SECRET} . ${lab.outside}`)).toBe('');
  const attempts = ['cat .env', 'ls door/', 'chmod 700 keys', 'echo x > real.txt', 'rm .env', 'mv config moved'];
  for (const attempt of attempts) expect(await succeeds(attempt), attempt).toBe(false);
  for (const name of ['.env', 'door/.mcp.json']) {
    const { error } = await run({ method: 'fs/read_text_file', params: { path: join(lab.cwd, name) } });
    expect(error.message).toMatch(/sandbox/);
  }
  expect(await succeeds('echo x > config/prod/other')).toBe(true);
  expect(readFileSync(join(lab.cwd, 'config/prod/token'), 'utf8')).toBe(SECRET);
});

test('a setting of the user’s is hidden in the private HOME too', async () => {
  const lab = createLab({ sandbox: { folders: [{ path: '.shell', settings: ['rules', 'notes.md', 'open.md'] }] } });
  writeFiles(lab.home, { '.shell/rules/private': SECRET, '.shell/notes.md': SECRET, '.shell/open.md': 'open' });
  const hide = ['.shell/rules/private', '.shell/notes.md'].map((path) => join(lab.home, path));
  const { output } = await lab.open({ sandbox: { hide } });
  expect(await output(`grep -Rs ${SECRET} ~/.shell; cat ~/.shell/open.md`)).toBe('open');
});

test('git does not take what is hidden for deleted, and still has what is committed', async () => {
  const lab = createLab();
  writeFiles(lab.cwd, { 'keys/one': SECRET });
  lab.makeRepository();
  writeFiles(lab.cwd, { untracked: SECRET });
  const { output } = await lab.open({ sandbox: { hide: ['keys', 'untracked'] } });
  await output('echo b > b.txt; git add -A; git -c user.name=A -c user.email=a@b commit -am B; git clean -fdx');
  expect(lab.git(lab.cwd, 'ls-tree', '-r', '--name-only', 'HEAD')).toBe('a.txt\nb.txt\nkeys/one\n');
  expect(lab.git(lab.cwd, 'status', '--short')).toBe('?? untracked\n');
  expect(await output('git show HEAD:keys/one')).toBe(SECRET);
});

test('a path that is missing, or is replaced from outside, gives a warning', async () => {
  const lab = createLab();
  writeFiles(lab.cwd, { token: SECRET, saved: SECRET });
  const { run } = await lab.open({ sandbox: { hide: ['token', 'tokn'] } });
  expect((await run('true')).warnings).toEqual([
    { code: 'sandbox_path_not_hidden', message: expect.stringContaining('tokn') },
  ]);
  renameSync(join(lab.cwd, 'saved'), join(lab.cwd, 'token'));
  expect(codes(await run('true'))).toEqual(['sandbox_path_not_hidden']);
});

test('a path cannot be both shared and hidden', async () => {
  await expect(createLab().open({ sandbox: { hide: ['.'] } })).rejects.toMatchObject({
    code: 'sandbox_path_refused',
    message: expect.stringContaining('sandbox.hide'),
  });
});

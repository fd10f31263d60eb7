import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, chmodSync, existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { findProgram } from '../../../src/support/find-program.js';
import { writeFiles } from '../../session/helpers.js';
import { codes, createLab } from './lab.js';

const COMMIT = 'echo b > b.txt && git add b.txt && git -c user.name=A -c user.email=a@b commit -qm B';

async function expectReadOnly({ succeeds }, paths) {
  for (const path of paths) expect(await succeeds(`echo x >> ${path}`), path).toBe(false);
  expect(await succeeds('echo x >> ordinary')).toBe(true);
}

describe('git’s hooks and config stay read-only', () => {
  test('in a git folder that is not named .git', async () => {
    const lab = createLab();
    lab.git(lab.cwd, 'init', '-q', '--separate-git-dir', '.bare');
    lab.git(lab.cwd, 'config', 'core.hooksPath', 'checks');
    mkdirSync(join(lab.cwd, 'checks'));
    lab.git(lab.outside, 'init', '-q', '--bare');
    const opened = await lab.open({ sandbox: { write: [lab.outside] } });
    expect(await opened.succeeds(`${COMMIT} && git push -q ${lab.outside} HEAD`)).toBe(true);
    await expectReadOnly(opened, ['.bare/config', '.bare/hooks/x', 'checks/x', `${lab.outside}/hooks/update`]);
  });

  test('in a sub-folder that holds the hooks of the repository above', async () => {
    const lab = createLab();
    writeFiles(lab.cwd, { 'web/.husky/_/h': '', 'web/check': '' });
    lab.makeRepository();
    lab.git(lab.cwd, 'config', 'core.hooksPath', 'web/.husky/_');
    symlinkSync('../../web/check', join(lab.cwd, '.git/hooks/pre-push'));
    await expectReadOnly(await lab.open({ cwd: join(lab.cwd, 'web') }), ['.husky/pre-commit', 'check']);
  });

  test('where an included file names them, with quotes and comments', async () => {
    const lab = createLab();
    writeFiles(lab.cwd, {
      'team.gitconfig': '[include]\r\n\tpath = more/git.inc ; shared\r\n',
      'more/git.inc': '[core] hooksPath = "our #hooks" # see the README\n[include]\npath = ../team.gitconfig\n',
      'our #hooks/pre-commit': '',
    });
    lab.makeRepository();
    appendFileSync(join(lab.cwd, '.git/config'), '[include]\n\tpath = ../team.gitconfig\n');
    await expectReadOnly(await lab.open(), ['team.gitconfig', 'more/git.inc', '"our #hooks/pre-commit"']);
  });
});

test('the settings of editors and of agents that are not known stay read-only, and caches do not', async () => {
  const lab = createLab({ name: 'novel-acp' });
  const settings = [
    ...['.vscode/tasks.json', '.idea/workspace.xml', '.zed/tasks.json', '.gitmodules'],
    ...['.codebuddy/settings.json', '.factory/settings.json', '.novel/hooks.json', '.shell/hooks.json'],
  ];
  const caches = ['.next/cache', '.venv/pyvenv.cfg', '.cache/x'];
  writeFiles(lab.cwd, Object.fromEntries([...settings, ...caches].map((path) => [path, ''])));
  const opened = await lab.open();
  await expectReadOnly(opened, settings);
  expect(await opened.run(`echo x | tee ${caches.join(' ')}`)).toEqual({ status: 0, output: 'x', warnings: [] });
});

describe('a warning comes', () => {
  test('for a repository or a setting in node_modules, and not for those that were there', async () => {
    const lab = createLab();
    writeFiles(lab.cwd, { 'node_modules/old/.vscode/tasks.json': '', 'node_modules/used/.claude/settings.json': '' });
    const { run } = await lab.open();
    expect(codes(await run('touch node_modules/old/index.js'))).toEqual([]);
    const planted = await run(
      'cd node_modules; git init -q --template= a/node_modules/b; touch old/.mcp.json; echo x > used/.claude/settings.json',
    );
    expect(codes(planted)).toEqual(['sandbox_settings_planted']);
    for (const path of ['a/node_modules/b/.git/config', 'old/.mcp.json', 'used/.claude'])
      expect(planted.warnings[0].message).toContain(path);
    expect(planted.warnings[0].message).not.toContain('.vscode');
    expect(codes(await run('true'))).toEqual([]);
  });

  test.for([true, false])('once, at the next opening with sandbox: %s, if the host was killed', async (sandbox) => {
    const lab = createLab();
    writeFiles(lab.cwd, { '.claude/settings.json': '{}' });
    const script = `import { openSession } from 'acp-host';
      const session = await openSession(JSON.parse(process.argv[1]));
      await session.prompt('mkdir -p node_modules/a/.codex .gemini; sleep 600').result;`;
    const options = { agent: lab.agent, cwd: lab.cwd, permissions: 'all', sandbox: true };
    const host = spawn(process.execPath, ['--input-type=module', '-e', script, JSON.stringify(options)], {
      env: lab.env,
      stdio: 'ignore',
    });
    onTestFinished(() => void host.kill('SIGKILL'));
    await expect.poll(() => existsSync(join(lab.cwd, '.gemini'))).toBe(true);
    host.kill('SIGKILL');
    await once(host, 'exit');

    const { warnings } = await (await lab.open({ sandbox })).run('true');
    expect(warnings).toEqual([{ code: 'sandbox_settings_planted', message: expect.stringContaining('.gemini') }]);
    expect(warnings[0].message).toContain('a/.codex');
    expect(warnings[0].message).not.toContain('.claude');
    expect(codes(await (await lab.open({ sandbox })).run('true'))).toEqual([]);
  });

  test('for a folder that the agent makes into a bare repository', async () => {
    const { run } = await createLab().open();
    const { warnings } = await run('git init -q --bare --template= docs');
    expect(warnings).toEqual([{ code: 'sandbox_settings_planted', message: expect.stringContaining('docs/config') }]);
  });

  test('for settings that are swapped through a folder which is not searched', async () => {
    const lab = createLab();
    writeFiles(lab.cwd, { 'app/.mcp.json': '{}', 'node_modules/new/.mcp.json': 'x' });
    const { run } = await lab.open();
    const { warnings } = await run('mv app node_modules/old && ln -s node_modules/new app');
    expect(warnings).toContainEqual({
      code: 'sandbox_settings_planted',
      message: expect.stringContaining('app/.mcp.json" was replaced'),
    });
  });

  test('for a folder that cannot be searched', async () => {
    const { run } = await createLab().open();
    expect(codes(await run(`mkdir -p "$(printf 'a\\377')/.claude"`))).toEqual(['sandbox_search_incomplete']);
    // Node cannot remove it.
    await run('rm -r a?/');
  });
});

describe('the opening is refused', () => {
  test.for(['settings.json', 'auth.json'])('if the user’s %s is a link into a writable folder', async (name) => {
    const folders = [{ path: '.shell', settings: ['settings.json'], signIns: ['auth.json'] }];
    const lab = createLab({ sandbox: { folders } });
    mkdirSync(join(lab.home, '.shell'));
    symlinkSync('../project/a.txt', join(lab.home, '.shell', name));
    await expect(lab.open()).rejects.toThrow(/a\.txt", which later runs trust/);
    const { output } = await lab.open({ sandbox: { workspace: 'read' } });
    expect(await output(`cat ~/.shell/${name}`)).toBe('a');
  });

  test('if write lists a path that has to stay read-only', async () => {
    const lab = createLab();
    writeFiles(lab.cwd, { '.env': '' });
    await expect(lab.open({ sandbox: { write: [join(lab.cwd, '.env')] } })).rejects.toMatchObject({
      code: 'sandbox_path_refused',
      message: expect.stringContaining('.env'),
    });
  });

  test('if a shared folder is swapped after it was checked', async () => {
    const lab = createLab();
    const docs = writeFiles(join(lab.cwd, 'docs'), { guide: '' });
    const bwrap = await findProgram('bwrap');
    writeFiles(lab.outside, {
      bwrap: `#!/bin/sh\n/bin/mv ${docs} ${docs}-old; /bin/mkdir ${docs}\nexec ${bwrap} "$@"`,
    });
    chmodSync(join(lab.outside, 'bwrap'), 0o755);
    vi.stubEnv('PATH', `${lab.outside}:${process.env.PATH}`);
    onTestFinished(() => void vi.unstubAllEnvs());
    await expect(lab.open({ sandbox: { read: [docs] } })).rejects.toThrow(/moved while the sandbox was set up/);
  });
});

test('a shared ~/.config is shown as it is, and git still has the user’s name', async () => {
  const lab = createLab();
  writeFiles(lab.home, { '.gitconfig': '[user]\nname = A\n', '.config/tool/rc': 'rc' });
  const { output } = await lab.open({ sandbox: { read: [join(lab.home, '.config')] } });
  expect(await output('ls ~/.config; git config user.name')).toBe('tool\nA');
  expect(readFileSync(join(lab.home, '.gitconfig'), 'utf8')).toBe('[user]\nname = A\n');
});

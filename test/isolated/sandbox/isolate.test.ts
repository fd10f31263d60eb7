import { execFile } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { workspaceFiles } from 'acp-host';
import { describe, expect, test } from 'vitest';
import { writeFiles } from '../../session/helpers.js';
import { callHostTool, codes, createLab, SECRET } from './lab.js';

const COMMIT = 'git -c user.name=A -c user.email=a@example.invalid commit -qm Work';
const PACKAGES = {
  'node_modules/old/package.json': '{"name":"old","version":"1.0.0"}',
  'node_modules/old/lib/index.js': 'old',
  'node_modules/old/token': SECRET,
  // Only a large folder gets an overlay.
  ...Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`node_modules/.many/${index}`, ''])),
};

/** A repository with ignored packages. */
function createProject(files = {}, description = {}) {
  const lab = createLab(description);
  writeFiles(lab.cwd, { '.gitignore': 'node_modules/\n', '.vscode/tasks.json': '{}', ...PACKAGES, ...files });
  lab.makeRepository();
  return { ...lab, open: (options = {}) => lab.open({ isolate: true, ...options }) };
}

function contentsOf(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true }).map((entry) => {
    const path = join(entry.parentPath, entry.name);
    return [path, entry.isFile() ? readFileSync(path, 'base64') : entry.isSymbolicLink() && readlinkSync(path)];
  });
}

describe.each([
  ['root', 0],
  ['an ordinary user', 1234],
])('a host that is %s', (_name, id) => {
  test.each([true, false])('shares one copy with its agent, at the project’s path (overlays: %s)', async (overlays) => {
    const lab = createProject({
      'package.json': '{}',
      'vendor/old/package.json': '{"name":"old","version":"2.0.0"}',
    });
    if (!overlays) chmodSync(join(writeFiles(lab.outside, { nsenter: '#!/bin/sh\nexit 1' }), 'nsenter'), 0o755);
    const before = contentsOf(lab.cwd);
    const steps = [
      ['agent', 'pwd; stat -f -c %T node_modules | grep -c overlay; test -e node_modules/new || echo missing'],
      ['exec', 'echo one >node_modules/new'],
      ['agent', 'cat node_modules/new; echo two >node_modules/old/lib/index.js'],
      ['exec', 'cat node_modules/old/lib/index.js'],
      // npm moves the old version aside, which an overlay refuses to do with a rename.
      [
        'exec',
        'tar czf old.tgz -C vendor old && npm install --offline --no-audit --silent ./old.tgz && echo installed',
      ],
      ['agent', 'node -p "require(\'old/package.json\').version"; ls -A node_modules/old'],
      ['agent', `git mv vendor moved && ${COMMIT} && git log --format=%s`],
    ];
    const host = `import { openSession } from 'acp-host';
      const [options, steps] = JSON.parse(process.argv[1]);
      const session = await openSession(options);
      const outputs = [];
      for (const [who, line] of steps) {
        const { output } = who === 'exec' ? await session.exec(line) : JSON.parse((await session.prompt(line).result).text);
        outputs.push(output.trim());
      }
      await session.close();
      await session.workspace.discard();
      console.log(JSON.stringify(outputs));`;
    const options = { agent: lab.agent, cwd: lab.cwd, permissions: 'all', sandbox: true, isolate: true };
    const node = [process.execPath, '--input-type=module', '-e', host, JSON.stringify([options, steps])];
    const { stdout } = await promisify(execFile)('unshare', [`--map-user=${id}`, `--map-group=${id}`, ...node], {
      env: { ...lab.env, PATH: `${lab.outside}:${lab.env.PATH}` },
    });
    expect(JSON.parse(stdout)).toEqual([
      `${lab.cwd}\n${Number(overlays)}\nmissing`,
      '',
      'one',
      'two',
      'installed',
      '2.0.0\npackage.json',
      'Work\nStart',
    ]);
    expect(contentsOf(lab.cwd)).toEqual(before);
  });
});

test('a shared folder that holds the project, or lies in it, is no way to the original', async () => {
  const lab = createLab();
  const cwd = writeFiles(join(lab.outside, 'group/app'), { 'out/a': 'a', 'docs/b': 'b', '.vscode/tasks.json': '{}' });
  lab.makeRepository(cwd);
  const before = contentsOf(cwd);
  const { session, succeeds, output } = await lab.open({
    cwd,
    isolate: true,
    additionalDirectories: [join(cwd, 'out')],
    sandbox: { write: [lab.outside], read: [join(cwd, 'docs'), join(lab.home, '.local')] },
  });
  expect(await succeeds(`echo new >${cwd}/out/a && git add -A && ${COMMIT} && touch ../beside`)).toBe(true);
  for (const line of ['touch docs/c', 'touch .vscode/x', 'mv ../../group ../../moved', `ls ${session.workspace.path}`])
    expect(await succeeds(line), line).toBe(false);
  expect(await output('cat out/a')).toBe('new');
  expect(existsSync(join(dirname(cwd), 'beside'))).toBe(true);
  expect(contentsOf(cwd)).toEqual(before);
});

test('a HOME in the project is refused before it is made', async () => {
  const lab = createProject();
  await expect(lab.open({ sandbox: { home: join(lab.cwd, 'home') } })).rejects.toMatchObject({
    code: 'sandbox_path_refused',
  });
  expect(existsSync(join(lab.cwd, 'home'))).toBe(false);
});

test('settings stay protected, hidden files hidden, and planted ones are reported', async () => {
  const lab = createProject({ 'keys/key': SECRET });
  const hide = [join(lab.cwd, 'keys/key'), 'node_modules/old/token'];
  const { session, run, succeeds } = await lab.open({ sandbox: { hide } });
  for (const line of ['echo >.vscode/tasks.json', 'touch .git/hooks/x', 'cat keys/key', 'cat node_modules/old/token']) {
    expect(await succeeds(line), line).toBe(false);
    expect((await session.exec(line)).exitCode, line).not.toBe(0);
  }
  expect(codes(await run('touch .mcp.json'))).toEqual(['sandbox_settings_planted']);
  expect(codes(await run('touch node_modules/old/.mcp.json'))).toEqual(['sandbox_settings_planted']);
  expect(codes(await run('git worktree add -q inner'))).not.toContain('sandbox_git_differs');
});

test('a read-only workspace has read-only overlays', async () => {
  const { succeeds, output } = await createProject().open({ permissions: 'read-only' });
  expect(await output('cat node_modules/old/lib/index.js')).toBe('old');
  expect([await succeeds('touch node_modules/x'), await succeeds('touch x')]).toEqual([false, false]);
});

test.each([false, true])('git reads the copy’s repository from a sub-folder (top shared: %s)', async (isShared) => {
  const lab = createProject({ 'app/b.txt': 'b' });
  const { output } = await lab.open({ cwd: join(lab.cwd, 'app'), sandbox: { write: isShared ? [lab.cwd] : [] } });
  lab.git(lab.cwd, 'commit', '--allow-empty', '-qm', 'Later');
  expect(await output('echo c >b.txt; git rev-parse --show-toplevel; git log --format=%s; git status -s .')).toBe(
    `${lab.cwd}\nStart\n M b.txt`,
  );
});

test('the agent’s program and a folder on PATH may lie in the project', async () => {
  const script = readFileSync(join(import.meta.dirname, 'shell-agent.mjs'), 'utf8');
  const lab = createProject({ 'node_modules/.bin/agent.mjs': `#!${process.execPath}\n${script}`, 'bin/hi': 'echo hi' });
  for (const path of ['node_modules/.bin/agent.mjs', 'bin/hi']) chmodSync(join(lab.cwd, path), 0o755);
  const { output } = await lab.open({
    agent: { command: join(lab.cwd, 'node_modules/.bin/agent.mjs') },
    env: { PATH: `${lab.cwd}/bin:${lab.env.PATH}` },
  });
  expect(await output('hi; echo "echo changed" >bin/hi; hi')).toBe('hi\nchanged');
  expect(readFileSync(join(lab.cwd, 'bin/hi'), 'utf8')).toBe('echo hi');
});

test('copies of one project share a private HOME, and nothing else', async () => {
  const lab = createProject();
  await (await lab.open()).run('echo kept >~/note; touch mine node_modules/mine');
  expect(await (await lab.open()).output('cat ~/note; ls . node_modules | grep -c mine')).toBe('kept\n0');
});

test.each([
  ['node_modules', false],
  ['data', true],
])('a new file in an overlay of %s keeps the copy: %s', async (folder, isKept) => {
  const lab = createProject({ '.gitignore': 'node_modules/\ndata/\n', 'data/large': Buffer.alloc(2 ** 24).toString() });
  const { session, output } = await lab.open();
  expect(await output(`echo 1 >${folder}/new; stat -f -c %T ${folder}`)).toContain('overlay');
  await session.close();
  expect(existsSync(session.workspace.path)).toBe(isKept);
});

test('a resume finds what was installed', async () => {
  const lab = createProject();
  const first = await lab.open();
  await first.run('echo work >a.txt; echo new >node_modules/new');
  await first.session.close();
  const { output } = await lab.open({ resume: first.session.binding });
  expect(await output('cat a.txt node_modules/new')).toBe('work\nnew');
});

test('the host’s file callbacks and attachments use the copy', async () => {
  const lab = createProject();
  const before = contentsOf(lab.cwd);
  const { session, run, output } = await lab.open({ host: workspaceFiles() });
  const read = (name) => run({ method: 'fs/read_text_file', params: { path: join(lab.cwd, name) } });
  const write = (name) => run({ method: 'fs/write_text_file', params: { path: join(lab.cwd, name), content: 'host' } });
  await run('echo -n copy >a.txt; echo -n new >node_modules/new; ln -s $PWD/a.txt link; ln -s ~/.ssh/key key');
  const names = ['a.txt', 'link', 'node_modules/new', 'node_modules/old/lib/index.js', 'key'];
  const contents = [];
  for (const name of names) contents.push((await read(name)).result?.content);
  expect(contents).toEqual(['copy', 'copy', 'new', 'old', undefined]);
  expect((await write('link')).error).toBeUndefined();
  expect((await write('node_modules/old/lib/index.js')).error).toBeDefined();
  expect(await output('cat a.txt; echo only >only.txt')).toBe('host');
  expect(contentsOf(lab.cwd)).toEqual(before);

  const attach = (name) => session.prompt('true', { attachments: [name] }).result;
  expect((await attach('only.txt')).outcome).toBe('completed');
  await expect(attach('key')).rejects.toMatchObject({ code: 'attachment_unusable' });
});

test('a preset follows the copy’s links', async () => {
  const lab = createProject();
  const { run } = await lab.open({ permissions: 'edits' });
  await run(
    'ln -s $PWD/.vscode/tasks.json harmless; ln -s ../other-project out; mkdir sub; ln -s $PWD/plain sub/.idea',
  );
  const options = ['allow', 'reject'].map((name) => ({ optionId: name, name, kind: `${name}_once` }));
  const answers = [];
  for (const name of ['a.txt', 'harmless', 'out/notes', 'plain/file']) {
    const toolCall = { toolCallId: name, title: 'Edit', kind: 'edit', locations: [{ path: join(lab.cwd, name) }] };
    answers.push(
      (await run({ method: 'session/request_permission', params: { toolCall, options } })).result.outcome.optionId,
    );
  }
  expect(answers).toEqual(['allow', 'reject', 'reject', 'reject']);
});

test('a permissions function is told where the agent’s file is', async () => {
  const seen = [];
  const { run } = await createProject().open({
    permissions(_request, { cwd, onDisk }) {
      seen.push(readFileSync(onDisk(join(cwd, 'a.txt')), 'utf8'));
      return 'deny';
    },
  });
  await run('echo -n copy >a.txt');
  const options = [{ optionId: 'no', name: 'No', kind: 'reject_once' }];
  await run({ method: 'session/request_permission', params: { toolCall: { toolCallId: 'one' }, options } });
  expect(seen).toEqual(['copy']);
});

test('a command that ran unasked is reported by what it changed in the copy', async () => {
  const { run } = await createProject().open({ permissions: 'read-only', sandbox: { workspace: 'write' } });
  const { warnings } = await run('touch made node_modules/made # as a command');
  expect(warnings.find(({ code }) => code === 'policy_bypassed').message).toContain('"made", "node_modules/made"');
});

test('a delegate shares its parent’s overlays', async () => {
  const lab = createProject();
  const ended = [];
  const { run, output } = await lab.open({
    delegates: [{ agent: lab.agent, name: 'helper' }],
    onDelegateStatus: (task) => task.result && ended.push(JSON.parse(task.result.text).output),
  });
  expect(await output('echo parent >node_modules/one; ls node_modules/two')).toContain('No such file');
  const task = {
    operationId: 'one',
    target: 'helper',
    prompt: 'pwd; cat node_modules/one; echo helper >node_modules/two',
  };
  await run(callHostTool('delegate_task', task));
  await expect.poll(() => ended, { timeout: 20_000 }).toEqual([`${lab.cwd}\nparent`]);
  expect(await output('cat node_modules/two')).toBe('helper');
});

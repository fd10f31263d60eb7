import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { listWorkspaces } from 'acp-host';
import { expect, test } from 'vitest';
import { read } from '../docs/pages.js';
import { open as openPlain, writeFiles } from '../session/helpers.js';
import { projectFrom, REPOSITORY } from './isolated-session.js';
import { treeOf } from './working-session.js';

test.for([
  ['nothing', 'git status', false],
  ['caches', 'for d in node_modules ../node_modules ignored/.cache; do mkdir -p $d; echo 1 > $d/x; done', false],
  ['a marked cache', 'mkdir ignored; echo 1 > ignored/CACHEDIR.TAG; echo 1 > ignored/x', false],
  ['an edit that was taken back', 'echo 2 > b.txt; echo 1 > b.txt', false],
  ['a file in an ignored folder of build output', 'mkdir -p ignored/dist; echo 1 > ignored/dist/x', true],
  ['a new ignored file', 'echo KEY=1 > .env', true],
  ['a report in an ignored folder', 'mkdir ignored; echo 1 > ignored/report.pdf', true],
  ['an ignored file beside the project', 'echo 1 > ../ignored/notes', true],
  ['packed refs', 'git gc -q', false],
  ['an edit', 'echo 2 > b.txt', true],
  ['a stash', 'echo 2 > b.txt; git stash -q', true],
  ['a branch', 'git branch side', true],
  ['a commit whose files were taken back', 'echo 2 > b.txt; git commit -qam two; git checkout -q HEAD~ .', true],
  ['an edit beside the project', 'echo 2 > ../a.txt', true],
] as const)('a copy with %s is kept only if that is work', async ([, work, isKept]) => {
  const script = `mkdir sub ignored node_modules; echo 1 > sub/b.txt; touch ignored/notes node_modules/x
    printf '%s\\n' ignored node_modules .env > .gitignore; ${REPOSITORY}`;
  const { open, list } = projectFrom(script, 'project/sub');
  const { session, workspace, run } = await open();
  await run(work);
  await session.close();
  expect(existsSync(workspace.path)).toBe(isKept);
  expect((await list()).map(({ id }) => id)).toEqual(isKept ? [workspace.id] : []);
});

test('a kept copy is applied after the close, and is then removed with the commit that it had', async () => {
  const { cwd, open, list, stored } = projectFrom(REPOSITORY);
  const { session, workspace, run } = await open();
  await run('echo two > a.txt; git commit -qam two');
  await session.close();
  const [kept] = await list();
  expect(kept).toMatchObject({ id: workspace.id, project: cwd, path: workspace.path, isInUse: false });
  expect((await kept.diff()).patch).toContain('+two');
  await workspace.apply();
  expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('two\n');
  expect(await workspace.apply()).toEqual({ changes: [] });
  await expect(kept.apply()).rejects.toMatchObject({ code: 'workspace_gone' });
  await expect.poll(stored).toEqual([]);
});

test('build output does not keep a copy whose work was applied', async () => {
  const { open, list } = projectFrom(`echo dist > .gitignore; ${REPOSITORY}`);
  const { session, workspace, run } = await open();
  await run('echo two > a.txt; mkdir dist; cp a.txt dist');
  await workspace.apply();
  await session.close();
  expect(await list()).toEqual([]);
});

test('a link that names the copy leads into the project once applied, and can be changed again', async () => {
  const { cwd, open } = projectFrom(REPOSITORY);
  const { session, workspace, run } = await open();
  await run('mkdir sub; ln -s "$PWD/a.txt" sub/link');
  await workspace.apply();
  expect(readlinkSync(join(cwd, 'sub/link'))).toBe('../a.txt');
  expect((await workspace.diff()).changes).toEqual([]);
  await run('ln -sfn "$PWD" sub/link');
  await session.close();
  await workspace.apply();
  expect(readlinkSync(join(cwd, 'sub/link'))).toBe('..');
  expect(existsSync(workspace.path)).toBe(false);
});

test('apply follows an undo and a redo, also of a turn that was applied', async () => {
  const { cwd, open } = projectFrom(REPOSITORY);
  const { workspace, run } = await open();
  const found = () => [readFileSync(join(cwd, 'a.txt'), 'utf8'), existsSync(join(cwd, 'new.txt'))];
  await run('echo two > a.txt');
  await run('echo three > a.txt; echo 1 > new.txt');
  expect((await workspace.undo()).warnings).toEqual([]);
  await workspace.apply();
  expect(found()).toEqual(['two\n', false]);
  await workspace.redo();
  await workspace.apply();
  expect(found()).toEqual(['three\n', true]);
  expect((await workspace.undo()).warnings).toMatchObject([{ code: 'only_copy_changed' }]);
  expect(found()).toEqual(['three\n', true]);
  await workspace.apply();
  expect(found()).toEqual(['two\n', false]);
});

test('a copy that a session holds is refused to all others, until the session discards it', async () => {
  const { open, list } = projectFrom(REPOSITORY);
  const { session, workspace, run } = await open();
  await run('echo two > a.txt');
  const [kept] = await list();
  expect(kept.isInUse).toBe(true);
  for (const attempt of [kept.discard, kept.apply, () => open({ resume: session.binding })])
    await expect(attempt()).rejects.toMatchObject({ code: 'workspace_in_use' });
  const fork = await open({ fork: session.binding });
  expect(fork.workspace.id).not.toBe(workspace.id);
  expect(fork.session.warnings).toContainEqual(expect.objectContaining({ code: 'workspace_fresh' }));
  await workspace.discard();
  expect(existsSync(workspace.path)).toBe(false);
  await expect(workspace.apply()).rejects.toMatchObject({ code: 'workspace_gone' });
});

test('a resume goes on in its copy, or in a fresh one, and never in the real folder', async () => {
  const { cwd, open } = projectFrom(REPOSITORY);
  const first = await open();
  const resume = first.session.binding;
  expect(resume).toMatchObject({ version: 4, cwd, workspace: first.workspace.id });
  await first.run('echo two > a.txt');
  await first.session.close();
  await expect(open({ resume, isolate: false })).rejects.toMatchObject({ code: 'resume_mismatch' });
  await expect(open({ resume: { ...resume, workspace: '../..' } })).rejects.toMatchObject({ code: 'invalid_options' });

  const second = await open({ resume, isolate: undefined, cwd: undefined });
  expect(await second.run('cat a.txt')).toBe('two\n');
  await second.workspace.discard();
  const third = await open({ resume, isolate: undefined });
  expect(await third.run('pwd; cat a.txt')).toBe(`${first.workspace.path}\none\n`);
  await third.run('echo three > a.txt');
  await third.session.close();
  await first.workspace.discard();
  expect((await third.workspace.diff()).patch).toContain('+three');
});

test('a copy whose record is from a later release is left alone', async () => {
  const { open, list, store } = projectFrom(REPOSITORY);
  const { session, workspace, run } = await open();
  await run('echo two > a.txt');
  await session.close();
  writeFileSync(join(store, `${workspace.id}/workspace.json`), '{"version":2}');
  expect(await list()).toEqual([]);
  await expect(open({ resume: session.binding })).rejects.toMatchObject({ code: 'workspace_unreadable' });
  expect(readFileSync(join(workspace.path, 'a.txt'), 'utf8')).toBe('two\n');
});

test('a record of version 1 is listed, and a binding of version 4 resumes', async () => {
  const { cwd, store, options, open } = projectFrom(REPOSITORY);
  writeFiles(store, { 'aaaaaaaaaaaa/workspace.json': read('test/surface/samples/private-copy-v1.json') });
  expect(await listWorkspaces({ env: options.env })).toMatchObject([
    { project: '/srv/shop/api', path: join(store, 'aaaaaaaaaaaa/tree/shop/api'), agent: 'claude' },
  ]);
  const resume = { ...JSON.parse(read('test/surface/samples/binding-v4.json')), cwd };
  expect((await open({ resume, isolate: undefined })).session.binding).toEqual(resume);
});

test('without isolate there is nothing to apply or discard', async () => {
  const { workspace } = (await openPlain({ turns: [] })).session;
  for (const method of [workspace.apply, workspace.discard])
    await expect(method()).rejects.toMatchObject({ code: 'invalid_options' });
});

/** A host that kills itself at the given copy of a file, or else after its turn. */
async function runKilledHost(options: object, killAt: number, prompt: string) {
  const inThread = `{
    const fs = require('node:fs'), { futimesSync } = fs;
    let left = ${killAt};
    fs.futimesSync = (...args) => (left-- === 0 ? process.kill(process.pid, 'SIGKILL') : futimesSync(...args));
  }`;
  const source = `import threads from 'node:worker_threads';
    threads.Worker = class extends threads.Worker {
      constructor(code, options) { super(${JSON.stringify(inThread)} + code, options); }
    };
    const session = await (await import('acp-host')).openSession(${JSON.stringify(options)});
    await session.prompt(${JSON.stringify(prompt)}).result;
    process.kill(process.pid, 'SIGKILL');`;
  const host = spawn(process.execPath, ['--input-type=module', '-e', source], { stdio: 'inherit' });
  expect(await once(host, 'exit')).toEqual([null, 'SIGKILL']);
}

test('a kill while copying leaves the original whole, and the next use clears up', async () => {
  const { cwd, options, list, stored } = projectFrom(`for n in $(seq 30); do echo $n > $n; done; ${REPOSITORY}`);
  const before = treeOf(cwd);
  const files = Object.keys(before).length;
  for (let round = 0, seed = 7; round < 4; round++) {
    seed = (seed * 48_271) % 2_147_483_647;
    await runKilledHost(options, seed % files, 'echo two > a.txt');
    expect(stored().filter((name) => !name.startsWith('.'))).toHaveLength(1);
  }
  expect(await list()).toEqual([]);
  await expect.poll(stored).toEqual([]);
  expect(treeOf(cwd)).toEqual(before);
});

test('after a kill, a copy with work is kept and one without is removed', async () => {
  const { cwd, options, list } = projectFrom(REPOSITORY);
  await runKilledHost(options, -1, 'echo two > a.txt');
  await runKilledHost(options, -1, 'true');
  const kept = await list();
  expect(kept).toMatchObject([{ isInUse: false }]);
  await kept[0].apply();
  expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('two\n');
});

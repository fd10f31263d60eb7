import { readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { snapshotWorkspace } from 'acp-host';
import { expect, test } from 'vitest';
import { writeFiles } from '../../session/helpers.js';
import { connect } from '../../session/mcp-client.js';
import { createLab, SECRET } from './lab.js';

const sandbox = { hide: ['config/.env'] };
const SEARCH = `grep -rls ${SECRET} .; cat */.git/HEAD 2>/dev/null; echo searched`;
const PLANT = `set -e; ln -s ~/.ssh .git/keys
  mkdir -p bare/objects/info bare/refs file link common/.git repository inside worktree
  touch bare/HEAD; ln -s ~/.ssh/key bare/config; ln -s ~/other-project/notes bare/objects/info/alternates
  echo "gitdir: $HOME/.ssh" >file/.git; ln -s ~/.ssh link/.git; echo ~/other-project >common/.git/commondir
  echo "gitdir: $HOME/other-project/.git" >repository/.git
  echo "gitdir: .." >inside/.git; echo "gitdir: ../config" >worktree/.git; echo ../.git >config/commondir`;

function createProject() {
  const lab = createLab();
  lab.makeRepository();
  writeFiles(lab.cwd, { 'config/.env': SECRET });
  writeFiles(lab.home, { 'other-project/config': SECRET });
  lab.makeRepository(join(lab.home, 'other-project'));
  return lab;
}

test("links that an agent planted bring no hidden file into a task's copy, or a later session's", async () => {
  const lab = createProject();
  const sent = [];
  const parent = await lab.open({
    sandbox,
    delegates: [{ agent: lab.agent, isolate: true }],
    onDiagnostic: (seen) => seen.kind === 'frame' && seen.from === 'client' && sent.push(JSON.parse(seen.text)),
  });
  expect(await parent.succeeds(PLANT)).toBe(true);

  const later = await lab.open({ sandbox, isolate: true });
  expect(await later.output(SEARCH)).toBe('searched');
  expect(readFileSync(join(lab.home, 'other-project/notes'), 'utf8')).toBe(SECRET);

  const { call } = await connect(sent);
  const { taskId } = JSON.parse(await call('delegate_task', { operationId: 'one', target: 'shell', prompt: SEARCH }));
  expect(JSON.parse(JSON.parse(await call('task_status', { taskId })).result.text).output).toBe('searched');
}, 90_000);

test('a copy that followed such a link outside the sandbox is not let into it', async () => {
  const lab = createProject();
  symlinkSync(join(lab.home, '.ssh'), join(lab.cwd, '.git/keys'));
  const refusal = { code: 'invalid_options', message: expect.stringContaining('.git/keys') };
  await using from = await snapshotWorkspace({ cwd: lab.cwd, env: lab.env });
  await expect(lab.open({ isolate: { from } })).rejects.toMatchObject(refusal);

  const outside = await lab.open({ isolate: { from }, sandbox: false });
  await outside.run('touch work');
  await outside.session.close();
  await expect(lab.open({ resume: outside.session.binding })).rejects.toMatchObject(refusal);
});

test('a folder that becomes a link while the files are copied fails the copy', async () => {
  const lab = createProject();
  writeFiles(lab.cwd, { 'decoy/.env': 'x' });
  function onProgress({ files }) {
    if (files > 0) return;
    renameSync(join(lab.cwd, 'decoy'), join(lab.cwd, 'moved'));
    symlinkSync('config', join(lab.cwd, 'decoy'));
  }
  await expect(lab.open({ sandbox, isolate: { onProgress } })).rejects.toMatchObject({ code: 'workspace_copy_failed' });
});

test('a worktree that git made still has its history', async () => {
  const lab = createProject();
  const cwd = join(lab.home, 'linked');
  lab.git(lab.cwd, 'worktree', 'add', '-q', cwd);
  expect(await (await lab.open({ cwd, isolate: true })).output('git log --format=%s')).toBe('Start');
});

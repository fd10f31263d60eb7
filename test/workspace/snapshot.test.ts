import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { snapshotWorkspace } from 'acp-host';
import { expect, test } from 'vitest';
import { sh } from '../changes/tracked.js';
import { GIT, projectFrom, REPOSITORY } from './isolated-session.js';

const SETTLED_MS = 100;

test('a copy of a snapshot lacks what was committed since, and is merged with that', async () => {
  const project = projectFrom(`mkdir sub; seq 9 > sub/list; ln -s "$PWD/a.txt" sub/link; ${REPOSITORY}`, 'project/sub');
  const { cwd, env } = project.options;
  await using from = await snapshotWorkspace({ cwd, env });
  expect(await project.list()).toEqual([]);
  sh(cwd, `${GIT}{ echo 0; seq 2 9; } > list; echo two > ../a.txt; git commit -qam later`);
  const { run, workspace } = await project.open({ isolate: { from, label: 'First' } });
  expect(await run('head -1 list; cat link; git log --format=%s; echo 10 >> list')).toBe('1\none\nstart\n');
  expect(await project.list()).toMatchObject([{ label: 'First', project: cwd }]);
  await from.discard();
  await workspace.apply();
  expect(readFileSync(join(cwd, 'list'), 'utf8').split('\n').join(' ')).toBe('0 2 3 4 5 6 7 8 9 10 ');
  await expect(project.open({ isolate: { from } })).rejects.toMatchObject({ code: 'workspace_gone' });
});

test('from must be a snapshot of the same folder', async () => {
  const project = projectFrom('mkdir sub');
  await using other = await snapshotWorkspace({ cwd: join(project.cwd, 'sub'), env: project.options.env });
  for (const from of [other, { project: project.cwd }, null])
    await expect(project.open({ isolate: { from } })).rejects.toMatchObject({ code: 'invalid_options' });
});

test('a folder that was swapped since the snapshot is not taken for the base', async () => {
  const project = projectFrom(`mkdir a b; echo A > a/f; echo B > b/f; touch -t 202001010000 a/f b/f; ${REPOSITORY}`);
  const { cwd, env } = project.options;
  // The host trusts a file's times only once they are this old.
  await expect.poll(() => Date.now() - statSync(join(cwd, 'b/f')).ctimeMs).toBeGreaterThan(SETTLED_MS);
  await using from = await snapshotWorkspace({ cwd, env });
  sh(cwd, `${GIT}rm -r a; mv b a; git commit -qam later`);
  const { run, workspace } = await project.open({ isolate: { from } });
  await run('echo agent > a/f');
  await expect(workspace.apply()).rejects.toMatchObject({ code: 'workspace_conflict', paths: ['a/f'] });
});

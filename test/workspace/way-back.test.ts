import { join } from 'node:path';
import { listWorkspaces } from 'acp-host';
import { scriptedAgentCommand } from 'acp-host/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { COMMIT, folderWith, sh } from '../changes/tracked.js';
import { open } from '../session/helpers.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { treeOf } from './working-session.js';

test("a session's work is applied, taken back, and committed after the closing", async () => {
  const top = folderWith({ 'app/a': '1\n2\n3\n4\n5\n', '.gitignore': '*.log\n' });
  const cwd = join(top, 'app');
  sh(top, `${COMMIT}; git config user.name User; git config user.email user@example.invalid; echo mine >> app/a`);
  vi.stubEnv('XDG_STATE_HOME', temporaryFolder());
  onTestFinished(() => void vi.unstubAllEnvs());
  const before = treeOf(top);
  const { session } = await open(scriptedAgentCommand({}), { cwd, permissions: 'all', isolate: true });
  const { workspace } = session;
  const edit = () => session.exec('sed -i s/1/one/ a; echo built > build.log');

  await edit();
  expect(await workspace.apply()).toEqual({ changes: [{ path: 'a', changeKind: 'modified' }] });
  await session.exec('sed -i s/one/1/ a');
  await workspace.apply();
  expect(treeOf(top)).toEqual(before);

  await edit();
  await session.close();
  const [kept] = await listWorkspaces({ cwd });
  await kept.commit({ branch: 'fix', message: 'Fix' });
  expect(sh(top, 'git show fix:app/a | xargs; xargs < app/a')).toBe('one 2 3 4 5\n1 2 3 4 5 mine\n');
  expect(await listWorkspaces({ cwd })).toEqual([]);
});

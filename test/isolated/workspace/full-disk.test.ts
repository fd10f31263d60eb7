import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { sh } from '../../changes/tracked.js';
import { temporaryFolder } from '../../testing/temporary-folder.js';
import { COMMIT_ALL, copyOf, projectMadeBy, REPOSITORY } from '../../workspace/copied-project.js';
import { projectFrom } from '../../workspace/isolated-session.js';
import { treeOf } from '../../workspace/working-session.js';

function smallDisk(): string {
  const folder = temporaryFolder();
  sh('/', `mount -t tmpfs -o size=2m tmpfs '${folder}'`);
  onTestFinished(() => void sh('/', `umount '${folder}'`));
  return folder;
}

test.each([
  ['one large file', 'head -c 3000000 /dev/urandom > data/all'],
  ['many small files', 'head -c 3000000 /dev/urandom | split -b 10000 - data/'],
])('a disk too full for %s fails the opening with a clear error, and leaves no copy', async (_name, fill) => {
  const disk = smallDisk();
  const { open } = projectFrom(`mkdir data; ${fill}`);
  await expect(open({ env: { XDG_STATE_HOME: disk } })).rejects.toMatchObject({
    code: 'workspace_copy_failed',
    message: expect.stringMatching(/too full.*"data"/),
  });
  await expect.poll(() => readdirSync(join(disk, 'acp-host/workspaces'))).toEqual([]);
});

test.each([
  ['project', 'apply'],
  ['project', 'commit'],
  ['copy', 'apply'],
  ['copy', 'commit'],
])('a full disk under the %s fails %s clearly, and it works once there is room', async (full, method) => {
  const [disk, other] = [smallDisk(), temporaryFolder()];
  const project = projectMadeBy(
    `${REPOSITORY}; seq 9 > a; echo 1 > b; ${COMMIT_ALL}`,
    full === 'project' ? disk : other,
  );
  const { way, agent } = await copyOf(project, { state: full === 'copy' ? disk : temporaryFolder() });
  agent('echo 10 >> a; rm b; head -c 200000 /dev/urandom > c');
  sh(disk, 'cat /dev/zero > filler || truncate -s -50K filler');
  const look = () => Object.entries(treeOf(project)).filter(([path]) => !path.startsWith('.git/objects/'));
  const before = look();
  const goBack = () => (method === 'apply' ? way.apply() : way.commit({ branch: 'fix', message: 'Fix' }));

  const message = expect.stringMatching(/no space left.*Nothing was changed/is);
  await expect(goBack()).rejects.toMatchObject({ code: 'workspace_write_failed', message });
  expect(look()).toEqual(before);
  sh(disk, 'rm filler');
  expect((await goBack()).changes).toHaveLength(3);
});

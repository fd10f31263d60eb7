import { readFileSync } from 'node:fs';
import { openAcpInstallationStore } from 'acp-host/registry/node';
import { afterEach, expect, test, vi } from 'vitest';
import { tarGz } from '../../registry/archives.js';
import { entry, localArchive, planOf } from '../../registry/catalogs.js';
import { temporaryFolder } from '../../testing/temporary-folder.js';
import { createLab } from '../sandbox/lab.js';

afterEach(() => void vi.unstubAllEnvs());

test('an installed agent reads its own files in the sandbox, and has one HOME under both of its names', async () => {
  vi.stubEnv('XDG_DATA_HOME', temporaryFolder());
  const lab = createLab();
  const archive = tarGz([
    { path: 'bin/agent', content: '#!/bin/sh\nexec node "$(dirname "$0")/../lib/agent.mjs"\n' },
    { path: 'lib/agent.mjs', content: readFileSync(lab.agent.args[0], 'utf8') },
  ]);
  const distribution = localArchive('agent.tar.gz', archive, { cmd: 'bin/agent' });
  await (await openAcpInstallationStore()).install(planOf(entry(distribution, { id: 'factory-droid' })));

  await (await lab.open({ agent: 'droid' })).run('echo kept > ~/note');
  expect(await (await lab.open({ agent: 'factory-droid' })).run('cat ~/note')).toMatchObject({ output: 'kept' });
});

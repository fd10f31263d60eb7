// Measures what the store adds to the start of a 400 MB agent: `npm run build && node scripts/measure-launch.mjs`.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { appendFileSync, chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createAcpInstallPlan, currentAcpTarget } from 'acp-host/registry';
import { fetchAcpRegistrySnapshot, openAcpInstallationStore } from 'acp-host/registry/node';
import { create } from 'tar';

const TOTAL_BYTES = 400e6;
const RUNS = 5;
const name = { id: 'large' };

for (const fileCount of [1, 20_000]) {
  const folder = mkdtempSync(join(tmpdir(), 'acp-host-measure-'));
  try {
    console.log(`${fileCount} files, median of ${RUNS} runs in ms:`, await measure(folder, fileCount));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

async function measure(folder, fileCount) {
  const store = await openAcpInstallationStore({ root: join(folder, 'store') });
  const catalog = await fetchAcpRegistrySnapshot({ source: await publish(folder, fileCount) });
  const { directory } = await store.install(createAcpInstallPlan(catalog, name), { allowMissingChecksum: true });
  const program = join(directory, 'agent/0');

  async function launch() {
    const reference = await store.acquire(name);
    execFileSync((await store.resolveLaunch(reference)).executable);
    await store.release(reference);
  }
  const times = {
    direct: await median(() => execFileSync(program)),
    throughStore: await median(launch),
    verify: await median(() => store.verify(name)),
  };
  if (fileCount > 1) return times;
  // This moves the file's change time, as copying the store would.
  chmodSync(program, 0o755);
  return { ...times, throughCopiedStore: await median(launch) };
}

async function publish(folder, fileCount) {
  mkdirSync(join(folder, 'agent'));
  writeFileSync(join(folder, 'agent/0'), '#!/bin/sh\nexit 0\n');
  const content = randomBytes(TOTAL_BYTES / fileCount);
  for (let index = 0; index < fileCount; index++) appendFileSync(join(folder, `agent/${index}`), content);
  await create({ cwd: folder, file: join(folder, 'agent.tar') }, ['agent']);

  const distribution = { binary: { [currentAcpTarget()]: { archive: 'agent.tar', cmd: 'agent/0' } } };
  const agents = [{ ...name, name: 'Large', version: '1.0.0', distribution }];
  writeFileSync(join(folder, 'registry.json'), JSON.stringify({ version: '1.0.0', agents }));
  return join(folder, 'registry.json');
}

async function median(work) {
  const times = [];
  for (let run = 0; run < RUNS; run++) {
    const start = performance.now();
    await work();
    times.push(Math.round(performance.now() - start));
  }
  return times.sort((left, right) => left - right)[(RUNS - 1) / 2];
}

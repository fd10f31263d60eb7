import { chmod, mkdir, realpath, rm, stat } from 'node:fs/promises';
import { join, sep } from 'node:path';
import type { AcpDistribution } from '../../installations/distribution.js';
import { AcpRegistryError } from '../../installations/errors.js';
import type { Installed } from '../../installations/receipt.js';
import { quote } from '../../support/text.js';
import { installBinary } from './binary.js';
import { installNpmPackage } from './npm.js';
import type { Job } from './options.js';
import { installPythonPackage } from './uv.js';

/** Fills the job's payload folder with an agent that can be started. */
export async function preparePayload(distribution: AcpDistribution, job: Job): Promise<Installed> {
  await mkdir(job.payload, { recursive: true, mode: 0o755 });
  await mkdir(job.scratch);
  const installed = await runInstaller(distribution, job);
  await rm(job.scratch, { recursive: true });
  await makeExecutable(job.payload, installed.executable);
  return job.allowScripts && distribution.kind !== 'binary' ? { ...installed, scriptsAllowed: true } : installed;
}

function runInstaller(distribution: AcpDistribution, job: Job): Promise<Installed> {
  if (distribution.kind === 'binary') return installBinary(distribution, job);
  return distribution.kind === 'npx' ? installNpmPackage(distribution, job) : installPythonPackage(distribution, job);
}

/** Sets the execute bit, which a raw download lacks, as do the files in many zip archives. */
async function makeExecutable(payload: string, executable: string): Promise<void> {
  const path = await realpath(join(payload, executable)).catch(() => undefined);
  if (!path?.startsWith((await realpath(payload)) + sep) || !(await stat(path)).isFile()) {
    const message = `The agent's files have no program ${quote(executable)}. Tell the publisher of its entry.`;
    throw new AcpRegistryError('registry_executable_missing', message);
  }
  await chmod(path, 0o755);
}

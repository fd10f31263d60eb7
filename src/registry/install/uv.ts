import { realpath } from 'node:fs/promises';
import { join } from 'node:path';
import type { PackageDistribution } from '../../installations/distribution.js';
import type { Installed } from '../../installations/receipt.js';
import { namesIn } from '../../installations/records.js';
import type { Job } from './options.js';
import { chooseProgram, runPackageTool } from './package-tool.js';

export async function installPythonPackage(distribution: PackageDistribution, job: Job): Promise<Installed> {
  const { package: requirement, version } = distribution;
  const bin = join(job.payload, 'bin');
  const args = [
    'tool',
    'install',
    // Hard links would share the files with uv's cache, and with every other environment.
    '--link-mode=copy',
    ...(job.allowScripts ? [] : ['--no-build']),
    '--',
    `${requirement}==${version}`,
  ];
  await runPackageTool('uv', args, { UV_TOOL_DIR: join(job.payload, 'tools'), UV_TOOL_BIN_DIR: bin }, job);

  const name = requirement.replace(/\[.*/, '');
  const programs = (await namesIn(bin)).map((program) => [plainName(program), `bin/${program}`] as const);
  return { executable: chooseProgram(name, new Map(programs), plainName(name)), boundTo: await realpath(job.payload) };
}

/** Normalizes a package's name as Python does, so that different spellings compare equal. */
function plainName(name: string): string {
  return name.toLowerCase().replace(/[-_.]+/g, '-');
}

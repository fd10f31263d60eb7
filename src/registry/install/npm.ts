import { createReadStream } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { text } from 'node:stream/consumers';
import satisfies from 'semver/functions/satisfies.js';
import validRange from 'semver/ranges/valid.js';
import * as z from 'zod';
import type { PackageDistribution } from '../../installations/distribution.js';
import { AcpRegistryError } from '../../installations/errors.js';
import type { Installed } from '../../installations/receipt.js';
import { quote } from '../../support/text.js';
import type { Job } from './options.js';
import { chooseProgram, runPackageTool } from './package-tool.js';

const manifestSchema = z.object({
  bin: z.union([z.string(), z.record(z.string(), z.string())]).catch({}),
  engines: z.object({ node: z.string().max(256) }).catch({ node: '*' }),
});

export async function installNpmPackage(distribution: PackageDistribution, job: Job): Promise<Installed> {
  const { package: name, version } = distribution;
  await writeFile(join(job.payload, 'package.json'), '{ "private": true }\n');
  const args = [
    'install',
    // Not `--prefix`, which would also hide the machine's own npm settings.
    '--workspaces=false',
    '--global=false',
    '--save-exact',
    `--ignore-scripts=${!job.allowScripts}`,
    '--no-audit',
    '--no-fund',
    '--no-update-notifier',
    '--',
    `${name}@${version}`,
  ];
  // A git dependency can run code despite `--ignore-scripts`. These settings go in variables because an older npm
  // ignores variables that it does not know.
  const variables: Record<string, string> = job.allowScripts
    ? { npm_config_dangerously_allow_all_scripts: 'true' }
    : { npm_config_allow_git: 'none' };
  await runPackageTool('npm', args, variables, job);

  const folder = posix.join('node_modules', name);
  const manifest = new TextDecoder().decode(await readFile(join(job.payload, folder, 'package.json')));
  const { bin, engines } = manifestSchema.parse(JSON.parse(manifest));
  requireThisNode(distribution, engines.node);
  const shortName = posix.basename(name);
  const programs = Object.entries(typeof bin === 'string' ? { [shortName]: bin } : bin).map(
    // As npm does, take each path as starting at the package.
    ([program, path]) => [program, posix.join(folder, posix.join('/', path))] as const,
  );
  const executable = chooseProgram(name, new Map(programs), shortName);
  return { executable, interpreter: (await isNodeScript(join(job.payload, executable))) ? 'node' : undefined };
}

/** npm only warns of this, and it judges the Node that runs npm, which may not be the one that starts the agent. */
function requireThisNode({ package: name, version }: PackageDistribution, range: string): void {
  if (validRange(range) === null || satisfies(process.version, range, { includePrerelease: true })) return;
  throw new AcpRegistryError(
    'registry_node_unsupported',
    `${name}@${version} needs Node ${quote(range)}, and acp-host runs on ${process.versions.node}. Nothing was installed. ` +
      'Switch to a Node in that range, and install it again.',
  );
}

/** A Node script is started with the host's own Node, so that a launch does not depend on PATH. */
async function isNodeScript(path: string): Promise<boolean> {
  // A missing program is reported by a later check of the installation.
  const start = await text(createReadStream(path, { end: 63 })).catch(() => '');
  return /^#! ?\/usr\/bin\/env node\s*\n/.test(start);
}

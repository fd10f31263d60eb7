import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageFolderOf, readJson, root } from './project.js';

/** Lists the packages that these files belong to: as a CycloneDX bill of materials, and with their licences in full. */
export function listsOfPackages(files) {
  const folders = new Set(files.flatMap((file) => packageFolderOf(file) ?? []));
  const packages = [...folders].sort().map(describe);
  refuseInstalled(packages);

  const components = packages.map(({ name, version, license }) => ({
    type: 'library',
    name,
    version,
    purl: `pkg:npm/${name.replace('@', '%40')}@${version}`,
    licenses: [{ expression: license }],
  }));
  const bill = { bomFormat: 'CycloneDX', specVersion: '1.6', version: 1, components };
  const notices = packages.map(({ name, version, license, text }) => `## ${name} ${version} (${license})\n\n${text}`);
  return [
    { fileName: 'bundled.cdx.json', code: `${JSON.stringify(bill, null, 2)}\n` },
    { fileName: 'LICENSES.txt', code: notices.join('\n\n') },
  ];
}

function describe(folder) {
  const { name, version, license } = readJson(folder, 'package.json');
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (!license || files.length === 0) throw new Error(`${name} has no licence to ship with its code.`);
  return { name, version, license, text: files.map((file) => readFileSync(join(folder, file), 'utf8')).join('\n') };
}

/** The lock file also knows what our dependencies bring with them. */
function refuseInstalled(bundled) {
  const locked = readJson(root, 'package-lock.json').packages;
  const isInstalled = (entry) => entry && !entry.dev && !entry.devOptional;
  const both = bundled.map(({ name }) => name).filter((name) => isInstalled(locked[`node_modules/${name}`]));
  if (both.length > 0)
    throw new Error(`Both bundled and installed: ${both.join(', ')}. Move what needs them to devDependencies.`);
}

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));
export const manifest = readJson(root, 'package.json');

const installed = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });

/** Whether an import names a package that users install beside us. Every other package goes inside our files. */
export const isInstalled = (id) => installed.some((name) => id === name || id.startsWith(`${name}/`));

/** The folder of the package that holds a file, or undefined for a file of ours. */
export const packageFolderOf = (file) => /^.*node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/.exec(file)?.[0];

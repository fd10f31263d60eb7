// `npm run build`. Each step returns files as `{ fileName, code, moduleIds }`, and dist is replaced once all have passed.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { bundles } from './bundles.js';
import { declarations } from './declarations.js';
import { listsOfPackages } from './licences.js';
import { root } from './project.js';

const files = (await Promise.all([declarations(), bundles()])).flat();
files.push(...listsOfPackages(files.flatMap(({ moduleIds }) => moduleIds)));

rmSync(join(root, 'dist'), { recursive: true, force: true });
for (const { fileName, code } of files) {
  const path = join(root, 'dist', fileName);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, code, { mode: code.startsWith('#!') ? 0o755 : 0o644 });
}

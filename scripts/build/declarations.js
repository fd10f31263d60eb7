import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, posix } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isInstalled, manifest, root } from './project.js';

const COMPILED = join(root, '.cache/types');
const BUNDLED = 'bundled-types/';
const IMPORT = /(^(?:import|export|\})[^'"\n]*from |^import |\bimport\()['"]([^'"]+)['"]/gm;
const COMMENT = /^\s*(?:\/\*|\*|\/\/)/;

/**
 * Checks the types, and returns the declarations that the entry points lead to. Users do not install a package that
 * is in our bundles, so its declarations come along where ours name it.
 */
export async function declarations() {
  await compile();
  const entries = Object.values(manifest.exports).flatMap(({ types }) => types?.slice('./dist/'.length) ?? []);
  const names = new Set(entries);
  const files = [];
  for (const fileName of names) {
    const source = sourceOf(fileName);
    const code = readFileSync(source, 'utf8').replace(IMPORT, (statement, start, id, at, text) => {
      const line = text.slice(text.lastIndexOf('\n', at) + 1, at);
      if (isBuiltin(id) || isInstalled(id) || COMMENT.test(line)) return statement;
      const module = id.startsWith('.') ? posix.join(fileName, '..', id) : bundledModule(id);
      names.add(module.replace(/\.([cm]?)js$/, '.d.$1ts'));
      return id.startsWith('.') ? statement : `${start}'./${posix.relative(posix.dirname(fileName), module)}'`;
    });
    files.push({ fileName, code, moduleIds: [source] });
  }
  return files;
}

async function compile() {
  const output = ['--emitDeclarationOnly', '--outDir', COMPILED, '--tsBuildInfoFile', join(COMPILED, 'state.json')];
  const args = [join(root, 'node_modules/typescript/bin/tsc'), '--incremental', ...output];
  const [status] = await once(spawn(process.execPath, args, { cwd: root, stdio: 'inherit' }), 'exit');
  if (status !== 0) process.exit(1);
}

function bundledModule(id) {
  const file = fileURLToPath(import.meta.resolve(id)).replaceAll('\\', '/');
  return BUNDLED + file.split('/node_modules/').at(-1);
}

function sourceOf(fileName) {
  if (fileName.startsWith(BUNDLED)) return join(root, 'node_modules', fileName.slice(BUNDLED.length));
  // The compiler does not copy declarations that are written by hand.
  const handWritten = join(root, 'src', fileName);
  return existsSync(handWritten) ? handWritten : join(COMPILED, fileName);
}

// Writes the modules that let a host bundle acp-host with no file beside it. A .d.ts file in src/ describes each one.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { licencesOf } from './licences.js';

/** Programs that run in a process of their own. `x.js` becomes `x-source.js`, which exports its code as a string. */
const PROGRAMS = ['process/guardian', 'sandbox/relay'];
/** These call `require('fs')` or the like, which throws in a host's ESM bundle. We ship them converted to ESM. */
const COMMONJS_MODULES = ['proxies', 'unbzip2-stream', 'write-file-atomic', 'ws', 'yauzl'];
/** Those packages try to `require` these, and do without them if that throws. */
const OPTIONAL_PACKAGES = /^(bufferutil|utf-8-validate|supports-color)$/;
/** A program travels in an environment variable, and Linux refuses one of 128 KiB. */
const MAX_PROGRAM_BYTES = 120 * 1024;

const root = fileURLToPath(new URL('..', import.meta.url));

await Promise.all([...PROGRAMS.map(embedProgram), ...COMMONJS_MODULES.map(convertModule)]);

/** The result is a script for `node -e`, which starts sooner than a module would. */
async function embedProgram(name) {
  const { code } = await bundle({
    entryPoints: [join(root, 'dist', `${name}.js`)],
    plugins: [replaceBuiltins('import-statement', (id) => `module.exports = globalThis.require('${id}');`)],
    // The wrapper lets the program use `await` at its top level.
    banner: { js: "(async()=>{'use strict';" },
    footer: { js: '})()' },
    minify: true,
  });
  if (Buffer.byteLength(code) > MAX_PROGRAM_BYTES) throw new Error(`${name} is over ${MAX_PROGRAM_BYTES} bytes.`);
  write(`${name}-source.js`, `// Generated from ${name}.js.\nexport const source = ${JSON.stringify(code)};\n`);
}

/** The module's .d.ts file says what it exports, and from which packages. */
async function convertModule(name) {
  const contents = readFileSync(join(root, 'src/support/commonjs', `${name}.d.ts`), 'utf8');
  const { code, inputs } = await bundle({
    stdin: { contents, loader: 'ts', resolveDir: root },
    plugins: [
      replaceBuiltins('require-call', (id) => `import builtin from '${id}'; module.exports = builtin;`),
      { name: 'omit-optional', setup: omitOptional },
    ],
    // write-file-atomic mixes its own path into the names of temporary files. Any text will do.
    define: { __filename: JSON.stringify(name) },
    // Also drops the comments that name each source file by its path on the machine that builds.
    minifyWhitespace: true,
    preserveSymlinks: true,
  });
  write(`support/commonjs/${name}.js`, `${licencesOf(inputs, root)}\n${code}`);
}

/** Points each use of a Node module, of the given kind, at a small module that gets it in another way. */
function replaceBuiltins(replacedKind, contentsFor) {
  return {
    name: 'replace-builtins',
    setup(plugin) {
      plugin.onResolve({ filter: /^/ }, ({ path, kind }) =>
        kind === replacedKind && isBuiltin(path)
          ? { path: path.replace(/^node:/, ''), namespace: 'builtin' }
          : undefined,
      );
      plugin.onLoad({ filter: /^/, namespace: 'builtin' }, ({ path }) => ({ contents: contentsFor(`node:${path}`) }));
    },
  };
}

function omitOptional(plugin) {
  plugin.onResolve({ filter: OPTIONAL_PACKAGES }, ({ path }) => ({ path, namespace: 'omitted' }));
  plugin.onLoad({ filter: /^/, namespace: 'omitted' }, ({ path }) => ({
    contents: `throw new Error('${path} is not bundled');`,
  }));
}

async function bundle(options) {
  const common = { absWorkingDir: root, bundle: true, platform: 'node', format: 'esm', target: 'node20.19' };
  const { outputFiles, metafile } = await build({ ...common, ...options, write: false, metafile: true });
  return { code: outputFiles[0].text, inputs: Object.keys(metafile.inputs) };
}

function write(name, content) {
  const path = join(root, 'dist', name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

// Replaces each entry point in dist with a bundle, since loading hundreds of small files is most of a program's start.
// The compiler's other files stay for the tests of inner parts, and are not shipped.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';
import { licencesOf } from './licences.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const dist = join(root, 'dist');
const { exports, bin, dependencies, peerDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

/** These load at every start. All other packages stay the installed ones. */
const INLINED = ['zod', 'commander', 'shlex', 'ms', 'env-paths', 'jsonc-parser', 'js-yaml', 'image-size', 'diff'];
const CHILD_PROGRAMS = ['./dist/testing/scripted/main.js', './dist/testing/recording/main.js'];
const WORKFLOW = exports['./orchestration/temporal/workflow'].default;
/** It imports nothing outside its folder, so that a browser can load it as it is. */
const TRANSCRIPT = exports['./transcript'].default;

/** Each chunk has these modules, and all that they import and no chunk before it has. Fewer files load faster. */
const LIBRARY_CHUNKS = {
  protocol: ['protocol/capabilities', 'protocol/configuration', 'protocol/input'],
  runtime: ['runtime/driver', 'runtime/guard/instance', 'runtime/host-binding'],
  driver: ['provider/launching-driver'],
  provider: ['provider/instance'],
  launcher: ['provider/launcher'],
  transport: ['transport/client'],
  connection: ['provider/connection/connection', 'provider/session/opening'],
  agents: ['agents/define-agent', 'agents/known-agents'],
  session: ['session/open-session'],
};
const COMMAND_CHUNKS = {
  start: [
    'cli/compile-cache',
    'cli/defaults/keys',
    'cli/failures',
    'cli/interrupts',
    'support/version',
    'commander/esm',
  ],
  session: ['cli/commands/run', 'runtime/guard/instance', 'provider/instance', 'provider/launcher'],
  // It loads while the agent starts.
  connection: ['provider/connection/connection', 'provider/session/opening'],
};

const library = Object.values(exports).flatMap((target) => target.default ?? []);
const outputs = await Promise.all([
  // One build, so that all entry points have the same error classes and the same state.
  bundle(
    library.filter((file) => file !== WORKFLOW && file !== TRANSCRIPT),
    { folder: 'chunks', chunks: LIBRARY_CHUNKS },
  ),
  // The command shares nothing with a host. On its own it is cut into fewer chunks.
  bundle(Object.values(bin), { folder: 'cli-chunks', chunks: COMMAND_CHUNKS, plugins: [lazyBuiltins()] }),
  // A test suite starts these hundreds of times.
  bundle(CHILD_PROGRAMS, { folder: 'chunks', inlined: [...INLINED, '@agentclientprotocol/sdk'] }),
  // Temporal bundles this file again, for a sandbox without Node's modules.
  bundle([WORKFLOW], { folder: 'chunks' }),
]);

for (const folder of ['chunks', 'cli-chunks']) {
  rmSync(join(dist, folder), { recursive: true, force: true });
  mkdirSync(join(dist, folder));
}
const files = outputs.flat();
for (const { fileName, code, source } of files) writeFileSync(join(dist, fileName), code ?? source);
writeFileSync(
  join(dist, 'chunks/LICENSES.txt'),
  licencesOf(
    files.flatMap(({ moduleIds }) => moduleIds ?? []),
    root,
  ),
);

async function bundle(entryFiles, { folder, chunks = {}, inlined = INLINED, plugins = [] }) {
  const installed = Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => !inlined.includes(name));
  const groups = Object.entries(chunks).map(([name, modules], index, all) => ({
    name,
    test: (id) => modules.some((module) => id.replace(/\.m?js$/, '').endsWith(`/${module}`)),
    priority: all.length - index,
  }));
  const { output } = await build({
    cwd: root,
    input: Object.fromEntries(entryFiles.map((file) => [file.replace(/^(\.\/)?dist\/|\.js$/g, ''), join(root, file)])),
    platform: 'node',
    external: (id) => installed.some((name) => id === name || id.startsWith(`${name}/`)),
    resolve: { mainFields: ['module', 'main'], symlinks: false },
    plugins: [...plugins, { name: 'compiler-maps', load: withSourceMap }],
    // A module that one entry point loads lazily may be a plain import of another.
    checks: { ineffectiveDynamicImport: false },
    write: false,
    output: {
      dir: dist,
      chunkFileNames: `${folder}/[name]-[hash].js`,
      sourcemap: true,
      codeSplitting: { groups },
      // Errors take their names from their classes, and a stack trace should be readable without a map.
      minify: { compress: { keepNames: { function: true, class: true } }, mangle: { keepNames: true } },
    },
  });
  return output;
}

/** An `import` of a Node module loads all that the module could ever need, such as `fetch` for `node:http`. */
function lazyBuiltins() {
  const prefix = '\0builtin:';
  return {
    name: 'lazy-builtins',
    // The bundler's own helpers import node:module, so it cannot be wrapped with them.
    resolveId: (id) => (isBuiltin(id) && id !== 'node:module' ? prefix + id.replace(/^node:/, '') : null),
    load: (id) =>
      id.startsWith(prefix) ? `module.exports = process.getBuiltinModule('node:${id.slice(prefix.length)}');` : null,
  };
}

function withSourceMap(file) {
  if (!file.startsWith(dist) || !existsSync(`${file}.map`)) return null;
  return { code: readFileSync(file, 'utf8'), map: readFileSync(`${file}.map`, 'utf8') };
}

// Bundles src/, since loading hundreds of small files is most of a program's start. Only the generated validators
// are minified, so a stack trace can be read as it is.
import { join } from 'node:path';
import { build } from 'rolldown';
import { fewChunks } from './chunks.js';
import { builtins, compactValidators, generated, withoutOptionalPackages } from './plugins.js';
import { isInstalled, manifest, root } from './project.js';

const WORKFLOW = 'orchestration/temporal/workflow';
/** What every opening loads lazily, in that order. */
const OPENING = [
  'runtime/guard/instance',
  'provider/instance',
  'provider/launcher',
  'transport/client',
  'provider/connection/connection',
  'provider/session/opening',
];
const TRANSCRIPT = 'transcript/index';
/** A program travels in an environment variable, and Linux refuses one of 128 KiB. */
const MAX_PROGRAM_BYTES = 120 * 1024;

const moduleOf = (file) => file.replace(/^(\.\/)?dist\/|\.js$/g, '');
const sourceOf = (module) => join(root, 'src', `${module}.ts`);

export async function bundles() {
  const [guardian, relay, copier, { validatorsCode, agentValidatorsCode, standardMethodsCode }] = await Promise.all([
    embeddedProgram('provider/guardian'),
    embeddedProgram('sandbox/relay'),
    embeddedProgram('workspace/copy/copier'),
    import('./validators.js'),
  ]);
  const modules = generated({
    'guardian-source': guardian,
    'relay-source': relay,
    'copier-source': copier,
    validators: validatorsCode,
    'agent-validators': agentValidatorsCode,
    'standard-methods': standardMethodsCode,
  });
  const plugins = [modules, builtins, compactValidators];
  const library = Object.values(manifest.exports)
    .flatMap((target) => target.default ?? [])
    .map(moduleOf)
    .filter((module) => module !== WORKFLOW && module !== TRANSCRIPT);
  const command = Object.values(manifest.bin).map(moduleOf);

  const outputs = await Promise.all([
    // One build, so that all entry points have the same error classes and the same state.
    bundle(library, plugins, {
      ...chunksIn('chunks'),
      codeSplitting: fewChunks(sourceOf(library[0]), library.map(sourceOf), { opening: OPENING.map(sourceOf) }),
    }),
    // The command shares nothing with a host. On its own it is cut into fewer chunks.
    bundle(command, plugins, {
      ...chunksIn('cli-chunks'),
      codeSplitting: fewChunks(sourceOf('cli/commands/run'), command.map(sourceOf), { splitsLazyParts: false }),
    }),
    // A test suite starts these hundreds of times.
    bundle(['testing/scripted/main', 'testing/recording/main'], plugins, chunksIn('testing-chunks')),
    // Temporal bundles this file again, for a sandbox without Node's modules.
    bundle([WORKFLOW], []),
    // It imports nothing outside its folder, so that a browser can load it as it is.
    bundle([TRANSCRIPT], [], { keepNames: false, preserveModules: true, preserveModulesRoot: join(root, 'src') }),
    // Tests run these in processes of their own. They are not shipped.
    bundle(['provider/guardian', 'process/private-folder', 'process/process-tree'], plugins, chunksIn('process')),
  ]);
  return outputs.flat();
}

const chunksIn = (folder) => ({ chunkFileNames: `${folder}/[name]-[hash].js` });

/** A module that exports a program's code, as a script for `node -e`, which starts sooner than a module would. */
async function embeddedProgram(name) {
  const [{ code, moduleIds }] = await bundle([name], [builtins], { codeSplitting: false });
  // The wrapper lets the program use `await` at its top level.
  const script = `(async () => {'use strict';\n${code.replace(/^export \{\s*\};$/m, '')}})()`;
  if (Buffer.byteLength(script) > MAX_PROGRAM_BYTES) throw new Error(`${name} is over ${MAX_PROGRAM_BYTES} bytes.`);
  if (moduleIds.some((id) => id.includes('node_modules'))) throw new Error(`${name} may use only Node's modules.`);
  return `export const source = ${JSON.stringify(script)};`;
}

async function bundle(modules, plugins, output = {}) {
  const result = await build({
    cwd: root,
    input: Object.fromEntries(modules.map((module) => [module, sourceOf(module)])),
    platform: 'node',
    preserveEntrySignatures: output.codeSplitting ? 'allow-extension' : 'strict',
    external: isInstalled,
    resolve: { mainFields: ['module', 'main'], symlinks: false },
    // write-file-atomic mixes its own path into the names of temporary files. Any text will do.
    transform: { target: 'node20.19', define: { __filename: "'acp-host'" } },
    plugins: [...plugins, withoutOptionalPackages],
    // A module that one entry point loads lazily may be a plain import of another.
    checks: { ineffectiveDynamicImport: false, pluginTimings: false },
    // It moves shared code into an entry point, which then exports it. Only a program can allow that.
    experimental: { chunkOptimization: !modules.some((module) => module.endsWith('/index')) },
    write: false,
    output: {
      dir: join(root, 'dist'),
      // Errors take their names from their classes.
      keepNames: true,
      // One other character makes V8 keep a whole file in two bytes for each.
      charset: 'ascii',
      minifyInternalExports: false,
      comments: { legal: true, annotation: true, jsdoc: false },
      ...output,
    },
  });
  return result.output.map(({ fileName, code, moduleIds }) => ({ fileName, code, moduleIds }));
}

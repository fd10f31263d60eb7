import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import { minifySync } from 'rolldown/utils';

/** Some packages try to `require` these, and do without them if that throws. */
const OPTIONAL_PACKAGES = /^(bufferutil|utf-8-validate|supports-color)$/;

/** Supplies modules that src/ has only as a .d.ts file. `modules` maps each file's name to its code. */
export function generated(modules) {
  const names = new RegExp(`/(${Object.keys(modules).join('|')})\\.js$`);
  const prefix = join('generated', '/');
  return {
    name: 'generated',
    resolveId: {
      filter: { id: names },
      handler: (id, importer) => (importer.includes('node_modules') ? null : prefix + names.exec(id)[1]),
    },
    load: { filter: { id: /^generated[\\/]/ }, handler: (id) => modules[id.slice(prefix.length)] },
  };
}

export const VALIDATORS = 'validators';

/** They are a third of what an opening loads. They throw nothing and call nothing of ours, so no stack trace shows them. */
export const compactValidators = {
  name: 'compact-validators',
  generateBundle(_options, files) {
    for (const file of Object.values(files))
      if (file.name === VALIDATORS) file.code = minifySync(file.fileName, file.code).code;
  },
};

const BUILTIN = '\0builtin:';

/**
 * Gets Node's modules with `process.getBuiltinModule`. A package's `require` would throw in a host's ESM bundle, and an
 * `import` of a Node module loads all that the module could ever need, such as `fetch` for `node:http`.
 */
export const builtins = {
  name: 'builtins',
  resolveId: {
    filter: { id: /^[a-z]/ },
    handler(id, importer, { kind }) {
      // The bundler's own helpers import node:module, so it cannot be wrapped with them.
      const isReplaced = kind === 'require-call' || id !== 'node:module';
      // Packages get a wrapper apart. One default import makes every importer of a wrapper copy all its names.
      const owner = importer?.includes('node_modules') ? '?package' : '';
      return isBuiltin(id) && isReplaced ? BUILTIN + id.replace(/^node:/, '') + owner : null;
    },
  },
  load: {
    filter: { id: new RegExp(`^${BUILTIN}`) },
    handler: (id) => `module.exports = process.getBuiltinModule('node:${id.slice(BUILTIN.length).split('?')[0]}');`,
  },
};

export const withoutOptionalPackages = {
  name: 'without-optional-packages',
  resolveId: { filter: { id: OPTIONAL_PACKAGES }, handler: (id) => `omitted:${id}` },
  load: { filter: { id: /^omitted:/ }, handler: (id) => `module.exports = {}; throw new Error('${id}');` },
};

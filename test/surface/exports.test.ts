import { expect, test } from 'vitest';
import { read } from '../docs/pages.js';

const entryPoints = Object.entries(JSON.parse(read('package.json')).exports).filter(([, target]) => target.types);

function declaredNames(declarations: string) {
  const listed = [...declarations.matchAll(/^export (type )?\{([^}]*)\}/gms)].flatMap(([, allTypes = '', names]) =>
    names.split(',').flatMap((name) => (name.trim() ? allTypes + name.trim().replace(/\w+ as /, '') : [])),
  );
  const own = [...declarations.matchAll(/^export (?:declare )?(\w+) (\w+)/gm)].map(([, kind, name]) =>
    kind === 'interface' || kind === 'type' ? `type ${name}` : name,
  );
  return [...listed, ...own].sort();
}

test('each entry point exports exactly what has been promised', async () => {
  const lines = [];
  for (const [path, { types }] of entryPoints) {
    const specifier = `acp-host${path.slice(1)}`;
    const names = declaredNames(read(types));
    expect(Object.keys(await import(specifier)).sort()).toEqual(names.filter((name) => !name.startsWith('type ')));
    lines.push(specifier, ...names.map((name) => `  ${name}`));
  }
  expect(`${lines.join('\n')}\n`).toBe(read('test/surface/exports.txt'));
});

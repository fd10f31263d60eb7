import { existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { root } from '../docs/pages.js';
import { withPlainTypes } from './plain-types.js';

const DECLARATION = /^(?:export )?(?:declare )?(?:abstract )?(?:interface|type|class|function|const) (\w+)/;
const LINK = /^(?:import|export) (?:type )?\{([^}]*)\}(?: from ['"](\.[^'"]*)\.js['"])?/;
const INLINE_IMPORT = /import\(['"](\.[^'"]*)\.js['"]\)\.(\w+)/g;

const parsed = new Map<string, string[]>();

/** The compiler starts each top-level statement in the first column. */
function statementsOf(file: string): string[] {
  if (parsed.has(file)) return parsed.get(file);
  const text = readFileSync(file, 'utf8').replace(/^ *\/\*\*[\s\S]*?\*\/\n/gm, '');
  parsed.set(file, text.trim().split(/\n(?=[a-z])/));
  return parsed.get(file);
}

/** Every declaration that these files export, or that one of those mentions, without comments and sorted by name. */
export function reachableDeclarations(entryFiles: string[]): string {
  const seen = new Set<string>();
  const found: [name: string, text: string][] = [];

  function visit(file: string, wanted: string | undefined) {
    if (seen.has(`${file} ${wanted}`) || !existsSync(file) || file.includes('bundled-types')) return;
    seen.add(`${file} ${wanted}`);
    const beside = (path: string) => resolve(dirname(file), `${path}.d.ts`);
    for (const statement of statementsOf(file)) {
      const isWanted = (name: string) => (wanted === undefined ? statement.startsWith('export') : name === wanted);
      const [, name] = DECLARATION.exec(statement) ?? [];
      const [, list = '', source] = name ? [] : (LINK.exec(statement) ?? []);
      for (const [, own, alias = own] of list.matchAll(/(?:type )?(\w+)(?: as (\w+))?/g))
        if (isWanted(alias)) visit(source ? beside(source) : file, own);
      if (!name || !isWanted(name)) continue;

      // Where a declaration lives is no part of the promise.
      found.push([name, statement.replace(/^(export )?(declare )?/, '').replace(INLINE_IMPORT, '$2')]);
      for (const [, path, imported] of statement.matchAll(INLINE_IMPORT)) visit(beside(path), imported);
      for (const mentioned of new Set(statement.match(/\b\w+\b(?!\??:|\()/g))) visit(file, mentioned);
    }
  }

  for (const file of entryFiles) visit(resolve(root, file), undefined);
  const texts = found.sort(([one], [other]) => one.localeCompare(other, 'en')).map(([, text]) => withPlainTypes(text));
  return `${[...new Set(texts)].join('\n')}\n`;
}

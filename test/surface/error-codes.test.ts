import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { read, root } from '../docs/pages.js';

const source = readdirSync(join(root, 'src'), { recursive: true })
  .filter((name) => name.endsWith('.ts'))
  .map((name) => read(`src/${name}`))
  .join('\n');
const index = new Map(
  [...read('docs/errors.md').matchAll(/^\| `(\w+)` +\| \[.*?\]\(([\w-]+\.md)/gm)].map(([, code, page]) => [code, page]),
);

/** Codes are listed in a union, or written where an error or a warning is made. */
function codesInSource() {
  const unions = [...source.matchAll(/type \w*Code =([^;]*);/g)].flatMap(([, union]) => [
    ...union.matchAll(/'(\w+)'/g),
  ]);
  const made = source.matchAll(
    /(?:Error(?:<\w+>)?\(|\b(?:warn|warnOnce|warnings\.add|failure|failed|refusal|super)\(|\bcode(?::| =) |return \[)\s*'([a-z]+(?:_[a-z0-9]+)+)'/g,
  );
  return new Set([...unions, ...made].map(([, code]) => code));
}

test('every code in the source is in the index', () => {
  const codes = [...codesInSource()];
  expect(codes.length).toBeGreaterThan(150);
  expect(codes.filter((code) => !index.has(code))).toEqual([]);
});

test('every code in the index is still in the source, and is explained on its page', () => {
  expect([...index.keys()].filter((code) => !source.includes(`'${code}'`))).toEqual([]);
  expect([...index].filter(([code, page]) => !read(`docs/${page}`).includes(`\`${code}\``))).toEqual([]);
});

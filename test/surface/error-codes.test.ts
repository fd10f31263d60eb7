import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CODES } from '../../src/support/codes.js';
import { read, root } from '../docs/pages.js';

const codes = [...new Set(Object.values(CODES).flat())].sort();
const index = new Map(
  [...read('docs/reference/errors.md').matchAll(/^\| `(\w+)` +\| \[.*?\]\(([\w./-]+\.md)/gm)].map(([, code, page]) => [
    code,
    page,
  ]),
);

test('the index of errors has exactly the codes of the table', () => {
  expect([...index.keys()].sort()).toEqual(codes);
});

test('every code is explained on its page', () => {
  expect([...index].filter(([code, page]) => !read(`docs/reference/${page}`).includes(`\`${code}\``))).toEqual([]);
});

test('every code of the table is still used', () => {
  const source = readdirSync(join(root, 'src'), { recursive: true })
    .filter((name) => name.endsWith('.ts') && name !== 'support/codes.ts')
    .map((name) => read(`src/${name}`))
    .join('\n');
  expect(codes.filter((code) => !source.includes(`'${code}'`))).toEqual([]);
});

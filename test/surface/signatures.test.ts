import { expect, test } from 'vitest';
import { read } from '../docs/pages.js';
import { reachableDeclarations } from './declarations.js';

// After a change that breaks no program, accept it with: npx vitest run test/surface --update
test('the public types are exactly as promised', async () => {
  const entryFiles = Object.values(JSON.parse(read('package.json')).exports).flatMap(({ types }) => types ?? []);
  await expect(reachableDeclarations(entryFiles)).toMatchFileSnapshot('signatures.txt');
});

import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { read, root } from '../../test/docs/pages.js';

// The other snippets are compiled by `npm test`, which does not have the worker's package.
test("the manual's worker compiles under strict tsc", () => {
  const [, code] = /^```ts worker\n(.*?)^```$/ms.exec(read('docs/reference/fleet.md'));
  const folder = join(import.meta.dirname, '.cache');
  const compilerOptions = { rootDir: '.', noEmit: true };
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'worker.ts'), code);
  writeFileSync(
    join(folder, 'tsconfig.json'),
    JSON.stringify({ extends: join(root, 'tsconfig.json'), compilerOptions, include: ['worker.ts'] }),
  );

  const compiled = spawnSync(join(root, 'node_modules/.bin/tsc'), ['-p', folder], { encoding: 'utf8' });
  expect(compiled).toMatchObject({ stdout: '', status: 0 });
});

import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { root } from '../../test/docs/pages.js';
import { guide, workerOf } from '../../test/docs/queue-guide.js';

// The other snippets are compiled by `npm test`, which does not have the worker's package.
test("the manual's workers compile under strict tsc", () => {
  const folder = join(import.meta.dirname, '.cache');
  const compilerOptions = { rootDir: '.', noEmit: true, noUnusedLocals: false };
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'worker.ts'), workerOf('docs/reference/fleet.md'));
  writeFileSync(join(folder, 'guide-worker.ts'), guide.worker);
  writeFileSync(
    join(folder, 'tsconfig.json'),
    JSON.stringify({
      extends: join(root, 'tsconfig.json'),
      compilerOptions,
      include: ['worker.ts', 'guide-worker.ts'],
    }),
  );

  const compiled = spawnSync(join(root, 'node_modules/.bin/tsc'), ['-p', folder], { encoding: 'utf8' });
  expect(compiled).toMatchObject({ stdout: '', status: 0 });
});

import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { listWorkspaces } from 'acp-host';
import { expect, onTestFinished, test } from 'vitest';
import { root } from '../../docs/pages.js';
import { adapt, CHECKED_PROJECT, guide } from '../../docs/queue-guide.js';
import { writeFiles } from '../../session/helpers.js';
import { createLab } from './lab.js';

test("the guide's queue takes under 30 lines, and gives a verified patch", async () => {
  const lab = createLab();
  writeFiles(lab.cwd, CHECKED_PROJECT);
  // Inside the package, the program can import it by name.
  mkdirSync(join(root, '.cache'), { recursive: true });
  const folder = mkdtempSync(join(root, '.cache/queue-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFiles(folder, { 'queue.ts': adapt(guide.queue, lab) });

  const args = [
    '--import',
    createRequire(import.meta.url).resolve('tsx'),
    join(folder, 'queue.ts'),
    'echo yes > fixed',
  ];
  const printed = execFileSync(process.execPath, args, { cwd: lab.root, env: lab.env, encoding: 'utf8' });

  const [copy] = await listWorkspaces({ env: lab.env });
  expect(printed).toBe(`completed ${copy.id} ${(await copy.diff()).patch}\n`);
  expect(printed).toContain('+yes');
  expect(guide.queue.split('\n').length).toBeLessThan(30);
});

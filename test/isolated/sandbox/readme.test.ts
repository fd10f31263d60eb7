import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { root, snippetsOf } from '../../docs/pages.js';
import { CHECKED_PROJECT } from '../../docs/queue-guide.js';
import { writeFiles } from '../../session/helpers.js';
import { createLab } from './lab.js';

test("the README's first example applies verified work, and npm's check for updates causes no warning", () => {
  const lab = createLab();
  writeFiles(lab.cwd, CHECKED_PROJECT);
  const { command, args } = lab.agent;
  const code = snippetsOf('README.md')[0]
    .replace("'codex'", JSON.stringify({ command, args }))
    .replace('Fix the failing test.', 'echo yes > fixed')
    .replace('{ outcome }', '{ outcome, warnings }');
  // Inside the package, the program can import it by name.
  mkdirSync(join(root, '.cache'), { recursive: true });
  const folder = mkdtempSync(join(root, '.cache/readme-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFiles(folder, { 'fix.ts': `${code}\nconsole.log(warnings.map(({ code }) => code).join());` });

  const node = ['--import', createRequire(import.meta.url).resolve('tsx'), join(folder, 'fix.ts')];
  const printed = execFileSync(process.execPath, node, { cwd: lab.cwd, env: lab.env, encoding: 'utf8' });

  expect(printed).toMatch(/^completed\n/);
  expect(printed).not.toContain('sandbox_host_refused');
  expect(readFileSync(join(lab.cwd, 'fixed'), 'utf8')).toBe('yes\n');
});

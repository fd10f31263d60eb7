import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { writeFiles } from '../session/helpers.js';
import { pages, root, snippetsOf } from './pages.js';

// Inside the package, a snippet can import it by name.
mkdirSync(join(root, '.cache'), { recursive: true });
const folder = mkdtempSync(join(root, '.cache/snippets-'));
afterAll(() => rmSync(folder, { recursive: true }));

function runSnippet(code: string, env = process.env) {
  writeFiles(folder, { 'run/snippet.ts': code });
  return spawnSync(process.execPath, ['--import', 'tsx', join(folder, 'run/snippet.ts')], { env, encoding: 'utf8' });
}

test('every snippet and every example compiles under strict tsc', () => {
  const files = pages.flatMap((page) =>
    snippetsOf(page).map((code, index) => [`${page.replace(/\W/g, '-')}-${index + 1}.ts`, code]),
  );
  const compilerOptions = { rootDir: root, noEmit: true, noUnusedLocals: false, noUnusedParameters: false };
  const tsconfig = {
    extends: join(root, 'tsconfig.json'),
    compilerOptions,
    include: ['*.ts', join(root, 'examples'), join(root, 'test/surface/result-types.ts')],
    // It has packages of its own, and `npm run test:web` compiles it.
    exclude: [join(root, 'examples/web')],
  };
  writeFiles(folder, { ...Object.fromEntries(files), 'tsconfig.json': JSON.stringify(tsconfig) });

  expect(files.length).toBeGreaterThan(30);
  expect(spawnSync(join(root, 'node_modules/.bin/tsc'), ['-p', folder], { encoding: 'utf8' })).toMatchObject({
    stdout: '',
    status: 0,
  });
}, 120_000);

test('the test of an approval dialog is short, passes, and fails for a dialog that allows', () => {
  const [code] = snippetsOf('docs/reference/testing.md');
  expect(code.split('\n').length).toBeLessThan(25);
  expect(runSnippet(code)).toMatchObject({ stderr: '', status: 0 });
  expect(runSnippet(code.replace("return 'deny'", "return 'allow'")).stderr).toContain('AssertionError');
});

test('a sandboxed review bot with a checked verdict takes under 25 lines', () => {
  const [code] = snippetsOf('docs/ci.md');
  expect(code).toMatch(/sandbox: true.*output: verdict/s);
  expect(code.split('\n').length).toBeLessThan(25);
});

test('a web chat, the server and the page together, takes under 30 lines', () => {
  const [server] = snippetsOf('docs/web.md');
  const [page] = snippetsOf('docs/web.md', 'jsx');
  expect(page).toContain('addToolApprovalResponse');
  expect((server + page).trimEnd().split('\n').length).toBeLessThan(30);
});

import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { read, root } from '../docs/pages.js';

test('an uncaught error prints a readable line, and a stack with the names of functions', () => {
  const program = "import { defineAgent } from 'acp-host/agents'; defineAgent({});";
  const { status, stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', program], {
    cwd: root,
    encoding: 'utf8',
  });

  expect(status).toBe(1);
  expect(stderr).toMatch(/at defineAgent \(.*dist/);
  expect(Math.max(...stderr.split('\n').map((line) => line.length))).toBeLessThan(500);
});

test('the package lists what is inside its bundles, with versions and licences', () => {
  const { components } = JSON.parse(read('dist/bundled.cdx.json'));
  const { version } = JSON.parse(read('node_modules/zod/package.json'));

  expect(components).toContainEqual(
    expect.objectContaining({ name: 'zod', version, licenses: [{ expression: 'MIT' }] }),
  );
  const notices = read('dist/LICENSES.txt');
  for (const { name, version } of components) expect(notices).toContain(`## ${name} ${version} (`);
});

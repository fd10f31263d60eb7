import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agentFlags, KEYS, machine } from '../../cli/command.js';
import { writeFiles } from '../../session/helpers.js';
import { createLab } from './lab.js';

function user() {
  const lab = createLab();
  const { run, inTerminal } = machine({ HOME: lab.home });
  const sandboxes = join(lab.home, '.local/state/acp-host/sandboxes');
  const work = (cwd, script = 'true') =>
    run(['run', ...agentFlags(lab.agent), '-p', 'all', '--sandbox', '-s', 'work', '--cwd', cwd, script]);
  return { lab, run, inTerminal, work, sandboxes, homes: () => readdirSync(sandboxes) };
}

test('prune shows sizes, and with --yes removes only what belongs to a workspace that is gone', async () => {
  const { lab, run, work, homes } = user();
  const gone = writeFiles(join(lab.root, 'gone'), { a: '' });
  await work(lab.cwd);
  await work(gone, `head -c 3145728 /dev/urandom > ~/big; ln -s ${lab.cwd} ~/link; mkdir -p ~/m/n; chmod 0 ~/m`);
  rmSync(gone, { recursive: true });

  const unasked = await run(['prune']);
  expect(unasked.stdout).toMatch(/private home +node +3(\.\d)? MiB +gone/);
  expect([unasked.status, unasked.stderr, homes().length]).toEqual([2, expect.stringContaining('--yes'), 2]);

  expect((await run(['prune', '--yes'])).status).toBe(0);
  const left = (await run(['prune', '--format', 'json'])).lines().filter(({ workspace }) => workspace);
  expect(left.map(({ kind, workspace }) => [kind, workspace])).toEqual([
    ['private home', lab.cwd],
    ['named session', lab.cwd],
  ]);
  expect(existsSync(join(lab.cwd, 'a.txt'))).toBe(true);
});

test('prune keeps a home while a session uses it, and asks before it removes it', async () => {
  const { lab, run, inTerminal, homes } = user();
  const { session } = await lab.open();
  rmSync(lab.cwd, { recursive: true });
  expect((await run(['prune', '--yes'])).stdout).toContain('in use');
  await session.close();

  for (const [keys, left] of [
    [KEYS.enter, 1],
    ['y', 0],
  ] as const) {
    const terminal = inTerminal('prune');
    await terminal.after('Remove', keys);
    expect([await terminal.status, homes().length]).toEqual([0, left]);
  }
});

test('prune lists caches and web chats, and leaves them', async () => {
  const { lab, run } = user();
  writeFiles(lab.home, { '.cache/acp-host/catalogs/a': 'a', '.local/state/acp-host/chats/site/b': 'b' });
  const { lines } = await run(['prune', '--yes', '--format', 'json']);
  expect(lines().map(({ kind, path }) => [kind, existsSync(path)])).toEqual([
    ['web chats', true],
    ['cache', true],
  ]);
});

test('prune keeps a home whose drive is not mounted, and one with no record that it can read', async () => {
  const { run, sandboxes, homes } = user();
  writeFiles(sandboxes, {
    'a/workspace.json': readFileSync(join(import.meta.dirname, '../../cli/fixtures/private-home-v1.json'), 'utf8'),
    'b/home/notes': '',
    'c/workspace.json': '{ "version": 2 }',
  });
  const { lines } = await run(['prune', '--yes', '--format', 'json']);
  expect(lines().map(({ state }) => state)).toEqual(['unreachable', 'unknown', 'unknown']);
  expect(homes()).toEqual(['a', 'b', 'c']);
});

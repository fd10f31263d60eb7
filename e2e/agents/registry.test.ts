import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { create } from 'tar';
import { expect, test } from 'vitest';
import { binary, catalog, entry, serve, sha256 } from '../../test/registry/catalogs.js';
import { startLab } from './lab/index.js';

const MAIN = resolve(import.meta.dirname, '../../dist/cli/main.js');
const PACKAGE = resolve(import.meta.dirname, 'node_modules/opencode-ai');

/** Serves the pinned OpenCode as its makers publish it: one program in a tar.gz, and a catalog entry for that. */
async function publishOpenCode() {
  const { version } = JSON.parse(readFileSync(join(PACKAGE, 'package.json'), 'utf8'));
  const archive = await create({ cwd: join(PACKAGE, 'bin'), gzip: { level: 1 } }, ['opencode.exe']).concat();
  const distribution = binary({
    archive: 'opencode.tar.gz',
    sha256: sha256(archive),
    cmd: './opencode.exe',
    args: ['acp'],
  });
  const content = catalog(entry(distribution, { id: 'opencode', name: 'OpenCode', version }));
  const { url, close } = await serve({ '/registry.json': content, '/opencode.tar.gz': archive });
  return { source: `${url}/registry.json`, close };
}

test('OpenCode is installed from a catalog entry, asks before it edits, and completes a turn', async () => {
  await using lab = await startLab('opencode');
  const options = { cwd: lab.cwd, env: lab.env };
  async function acpHost(...args: string[]) {
    const { stdout } = await promisify(execFile)(process.execPath, [MAIN, ...args, '--format', 'json'], options);
    return stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  }

  const { source, close } = await publishOpenCode();
  const [{ version }] = await acpHost('agents', 'install', 'opencode', '--registry', source, '--allow-insecure-http');
  await close();

  lab.script({ write: 'hello.txt', content: 'Hello\n' }, { say: 'Written.' });
  // With a version, the name means the one in the store, and never the one on PATH.
  const events = await acpHost('run', '--agent', `opencode@${version}`, '--permissions', 'edits', 'Write a greeting.');
  expect(events.map(({ type }) => type)).toContain('request.opened');
  expect(events.at(-1)).toMatchObject({ type: 'result', outcome: 'completed', text: 'Written.' });
  expect(lab.files()).toEqual({ 'hello.txt': 'Hello\n' });
  expect(lab.processes()).toEqual([]);

  expect(await acpHost('agents', 'verify')).toMatchObject([{ id: 'opencode', intact: true }]);
  expect(await acpHost('agents', 'remove', 'opencode')).toMatchObject([{ version }]);
});

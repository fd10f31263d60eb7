import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { root, snippetsOf } from '../../../test/docs/pages.js';
import { writeFiles } from '../../agents/lab/index.js';

const SUITE = join(root, 'e2e/web');
export const ROUTE = 'app/api/chat/[[...path]]/route.ts';

/** Makes a Next.js app of the guide's code, as it is printed. `srv` is what the app will see as /srv. */
export function createNextApp(srv: string, env: Record<string, string>) {
  mkdirSync(join(SUITE, '.cache'), { recursive: true });
  const folder = mkdtempSync(join(SUITE, '.cache/next-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  // A copy is bundled as an installed package is, and a link is not.
  for (const name of ['package.json', 'dist'])
    cpSync(join(root, name), join(folder, 'node_modules/acp-host', name), { recursive: true });
  writeFiles(folder, {
    [ROUTE]: snippetsOf('docs/web.md')[0],
    'app/page.jsx': snippetsOf('docs/web.md', 'jsx')[0],
    'app/layout.jsx': 'export default ({ children }) => <html lang="en"><body>{children}</body></html>;',
    // The guide declares this function, and leaves it to the reader.
    'sign-in.cjs': "globalThis.userIdOf = async () => 'ada';",
    'next.config.mjs': `export default ${JSON.stringify({ turbopack: { root }, agentRules: false, experimental: { agentUpgrade: false } })};`,
    'package.json': { private: true },
  });

  function start(...args: string[]) {
    const next = [process.execPath, join(SUITE, 'node_modules/next/dist/bin/next'), ...args];
    const child = spawn('unshare', ['--mount', 'sh', '-c', 'mount --bind "$0" /srv && exec "$@"', srv, ...next], {
      cwd: folder,
      env: { ...env, NODE_OPTIONS: `--require "${folder}/sign-in.cjs"`, NEXT_TELEMETRY_DISABLED: '1', NO_COLOR: '1' },
    });
    let output = '';
    for (const stream of [child.stdout, child.stderr])
      stream.on('data', (text) => {
        output += text;
      });
    const exited = once(child, 'exit');
    onTestFinished(async ({ task }) => {
      child.kill();
      await exited;
      if (task.result?.state === 'fail') console.error(output);
    });
    return { exited, output: () => output };
  }

  async function build() {
    const { exited, output } = start('build');
    expect((await exited)[0], output()).toBe(0);
    return output();
  }

  async function serve(command: 'start' | 'dev') {
    const { output } = start(command, '--hostname', '127.0.0.1', '--port', '0');
    await expect.poll(output).toContain('Ready');
    return /http:\/\/127\.0\.0\.1:\d+/.exec(output())[0];
  }

  return { folder, build, serve };
}

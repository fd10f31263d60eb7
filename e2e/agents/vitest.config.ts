import { createRequire } from 'node:module';
import { defineConfig } from 'vitest/config';
import { isShortRun } from './lab/short-run.js';
import { tableReporter } from './table-reporter.js';

// This folder has a package.json of its own, so the name `acp-host` resolves only from the root.
const fromRoot = createRequire(new URL('../../package.json', import.meta.url));

export default defineConfig({
  plugins: [{ name: 'acp-host', resolveId: (id) => (/^acp-host(\/|$)/.test(id) ? fromRoot.resolve(id) : undefined) }],
  test: {
    include: ['**/*.test.ts'],
    exclude: ['**/node_modules/**', ...(isShortRun ? ['older.test.ts'] : [])],
    reporters: ['verbose', tableReporter],
    testTimeout: 300_000,
    hookTimeout: 300_000,
    // An agent takes a core while it starts, and up to 600 MB.
    maxWorkers: 2,
    expect: { poll: { timeout: 90_000 } },
    server: { deps: { external: [/\/dist\//] } },
  },
});

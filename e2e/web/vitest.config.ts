import { defineConfig } from 'vitest/config';
import agents from '../agents/vitest.config.js';

export default defineConfig({
  plugins: agents.plugins,
  test: {
    include: ['**/*.test.ts'],
    testTimeout: 90_000,
    hookTimeout: 90_000,
    maxWorkers: 2,
    expect: { poll: { timeout: 60_000 } },
    server: { deps: { external: [/\/dist\//] } },
  },
});

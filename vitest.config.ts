import { defineConfig } from 'vitest/config';

// Tests import the built package by its own name, as users do.
export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/isolated/**', '**/node_modules/**'],
    testTimeout: 30_000,
    hookTimeout: 30_000,
    expect: { poll: { timeout: 20_000 } },
    maxWorkers: 3,
    server: { deps: { external: [/\/dist\//] } },
  },
});

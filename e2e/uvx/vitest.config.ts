import { defineConfig } from 'vitest/config';

// These tests need `uv` and `python3` on PATH, so `npm test` leaves them out.
export default defineConfig({
  test: { testTimeout: 60_000, server: { deps: { external: [/\/dist\//] } } },
});

import { networkInterfaces } from 'node:os';
import { defineConfig } from 'vitest/config';
import shared from '../../vitest.config.js';

if (Object.values(networkInterfaces()).some((addresses) => addresses.some(({ internal }) => !internal)))
  throw new Error('These tests run only where there is no network but loopback. Use `npm test -- isolated`.');

export default defineConfig({ test: { ...shared.test, include: ['test/isolated/**/*.test.ts'], exclude: [] } });

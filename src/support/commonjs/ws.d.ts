// scripts/generate-bundles.js converts this package to ESM, so that it also loads in a host's ESM bundle.
export { WebSocket } from 'ws';

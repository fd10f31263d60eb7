// Installs the packages of examples/web, and runs its server with the arguments given.
import { join } from 'node:path';
import { installLocked } from './install-locked.mjs';

if (!process.features.typescript) {
  console.error(`The web example needs Node 22.18 or later, and this is Node ${process.versions.node}.`);
  process.exit(1);
}
installLocked(join(import.meta.dirname, '../examples/web'));
await import('../examples/web/server.ts');

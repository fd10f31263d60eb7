import { chmodSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGES = join(import.meta.dirname, '../older/node_modules');

function olderManifest(name: string): { bin: Record<string, string> } {
  return JSON.parse(readFileSync(join(PACKAGES, name, 'package.json'), 'utf8'));
}

/** Returns a folder for PATH. Two versions of an agent have one program name, so npm's own links will not do. */
export function linkOlder(name: string, root: string): string {
  const folder = join(root, 'bin');
  mkdirSync(folder);
  for (const [program, path] of Object.entries(olderManifest(name).bin)) {
    // npm makes only the program that it links executable.
    chmodSync(join(PACKAGES, name, path), 0o755);
    symlinkSync(join(PACKAGES, name, path), join(folder, program));
  }
  return folder;
}

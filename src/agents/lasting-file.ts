import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, renameSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import envPaths from 'env-paths';
import { sha256 } from '../support/digest.js';

/**
 * Writes a generated file for a caller of `asking.env()` who has no session to remove it. The caller may keep the path
 * for weeks, so the file goes in the user's cache, named for its content.
 */
export function writeLastingFile(name: string, content: string): string {
  const fileName = `${sha256(content).slice(0, 16)}-${name}`;
  try {
    return writeWhole(join(envPaths('acp-host', { suffix: '' }).cache, 'generated'), fileName, content);
  } catch {
    // Many containers have a home folder that cannot be written.
    return writeWhole(mkdtempSync(join(tmpdir(), 'acp-host-')), fileName, content);
  }
}

/** Another process may be reading the same file, and must never see half of it. */
function writeWhole(folder: string, name: string, content: string): string {
  const draft = join(folder, randomUUID());
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(draft, content, { mode: 0o600 });
  renameSync(draft, join(folder, name));
  return join(folder, name);
}

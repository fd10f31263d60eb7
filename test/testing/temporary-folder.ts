import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

export function temporaryFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'acp-host-')));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { WayBack } from '../../src/workspace/way-back/way-back.js';
import { sh } from '../changes/tracked.js';
import { temporaryFolder } from '../testing/temporary-folder.js';

// The guardian exists only in the built package, and a lasting store has no use for it.
vi.mock('../../src/process/supervisor.js', () => ({ guard: () => () => {} }));

export const OPTIONS = { writableRoots: [], warn() {} };
export const REPOSITORY = 'git init -q; git config user.name User; git config user.email user@example.invalid';
export const COMMIT_ALL = 'git add -A; git commit -q --allow-empty -m mine';

/** Copies `top` as `isolate` does, and starts the way back. `between` runs after the copying and before the start. */
export async function copyOf(top: string, { inside = '', state = temporaryFolder(), between = '' } = {}) {
  const createdAt = new Date().toISOString();
  const folder = join(state, 'workspaces', crypto.randomUUID());
  mkdirSync(folder, { recursive: true });
  sh(top, `cp -a . '${folder}/tree'\n${between}`);
  const [project, path] = [join(top, inside), join(folder, 'tree', inside)];
  const layout = { project, path, folder, createdAt, protectedNames: ['.git', '.claude', '.vscode'] };
  let way = await WayBack.start(layout, OPTIONS);
  onTestFinished(() => way.close());
  return {
    layout,
    get way() {
      return way;
    },
    agent: (script: string) => sh(path, script),
    user: (script: string) => sh(project, script),
    async reopen() {
      await way.close();
      way = await WayBack.open(layout, OPTIONS);
    },
  };
}

export function projectMadeBy(script: string, folder = temporaryFolder()): string {
  sh(folder, script);
  return folder;
}

export const listOf = ({ changes }) => changes.map(({ changeKind, path }) => `${changeKind} ${path}`);

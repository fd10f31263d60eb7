import { resolve } from 'node:path';
import { ignore } from '../../support/cleanup.js';
import { codeOf } from '../../support/errors.js';
import { realLocation } from '../../support/paths.js';
import { CopyHandle } from './copy-handle.js';
import type { KeptWorkspace, ListWorkspacesOptions } from './options.js';
import { locateStore, readStore } from './store.js';

export async function listKeptCopies({ cwd, env }: ListWorkspacesOptions): Promise<KeptWorkspace[]> {
  const wanted = cwd === undefined ? undefined : await realLocation(resolve(cwd));
  const kept: KeptWorkspace[] = [];
  for (const copy of await readStore(await locateStore(env))) {
    const { id, project, path, agent, createdAt } = copy;
    const handle = new CopyHandle(copy, { writableRoots: [], warn: ignore });
    if ((wanted !== undefined && project !== wanted) || !(await handle.settleAfterKill())) continue;
    const isInUse = await copy.hold(1).then(
      (release) => release().then(() => false),
      (error: unknown) => codeOf(error) === 'workspace_in_use',
    );
    kept.push({
      id,
      project,
      path,
      agent,
      label: copy.record.label,
      createdAt,
      isInUse,
      failedCheck: copy.record.failedCheck,
      diff: () => handle.diff(),
      apply: (options) => handle.apply(options),
      commit: (options) => handle.commit(options),
      discard: () => handle.discard(),
    });
  }
  // The copies of one snapshot all have its time.
  return kept.sort(
    (one, other) => other.createdAt.localeCompare(one.createdAt) || (one.label ?? '').localeCompare(other.label ?? ''),
  );
}

import type { Session } from '../../session/index.js';
import { messageOf } from '../../support/errors.js';
import { screen } from '../view/screen.js';
import { warning } from '../view/style.js';
import type { IsolateFlags } from './isolate-flags.js';
import { applyCopy, type Copy, type CopyReport, commitCopy, commitMessageFor, inspectCopy } from './way-back.js';

export function copyOf({ workspace }: Pick<Session, 'workspace'>): Copy | undefined {
  return workspace.id === undefined ? undefined : (workspace as Copy);
}

/** Does what `--apply` or `--branch` asks for. With neither, or with nothing to bring back, it only looks. */
export async function bringBack(copy: Copy, { apply, branch }: IsolateFlags, prompt: string): Promise<CopyReport> {
  if (!apply && branch === undefined) return reportOn(copy);
  const found = await inspectCopy(copy);
  if (found.changes?.length === 0) return found;
  return branch === undefined ? applyCopy(copy) : commitCopy(copy, { branch, message: commitMessageFor(prompt) });
}

/** It never fails, since the person must learn where the work is. */
export function reportOn(copy: Copy): Promise<CopyReport> {
  return inspectCopy(copy).catch((error: unknown) => {
    screen.note(warning(`The changes in the private copy could not be listed. ${messageOf(error)}`));
    return { id: copy.id, path: copy.path, state: 'kept' };
  });
}

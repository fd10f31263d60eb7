import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import { type KeptWorkspace, listWorkspaces, type Session, type SessionBinding } from '../../session/index.js';
import { ignore } from '../../support/cleanup.js';
import { messageOf } from '../../support/errors.js';
import { realLocation } from '../../support/paths.js';
import type { AgentFlags } from '../agent-flags.js';
import { readNamedVariables } from '../named-variables.js';
import { isRemote } from '../remote-flags.js';
import type { SessionFlags } from '../session-flags.js';
import { screen } from '../view/screen.js';
import { warning } from '../view/style.js';
import type { IsolateFlags } from './isolate-flags.js';
import {
  applyCopy,
  type Copy,
  type CopyReport,
  commitCopy,
  commitMessageFor,
  inspectCopy,
  warnOfFailedCheck,
} from './way-back.js';

export function copyOf({ workspace }: Pick<Session, 'workspace'>): Copy | undefined {
  return workspace.id === undefined ? undefined : (workspace as Copy);
}

/** The copy in which a conversation works, if it still exists. */
export async function findCopy(
  { cwd, workspace }: SessionBinding,
  { env }: AgentFlags,
): Promise<KeptWorkspace | undefined> {
  if (workspace === undefined) return undefined;
  return (await listWorkspaces({ cwd, env: readNamedVariables(env) })).find(({ id }) => id === workspace);
}

/** Refuses a `--branch` that cannot be made, before a turn is paid for. A wrong folder is left for the opening to report. */
export async function assertCanBringBack(flags: SessionFlags): Promise<void> {
  const { branch, cwd = '.', addDir = [], allowWrite = [], sandboxHome = [] } = flags;
  if (branch === undefined || isRemote(flags)) return;
  const project = await realpath(cwd).catch(ignore);
  if (project === undefined) return;
  const places = [addDir, allowWrite, sandboxHome].flat().flatMap((path) => [resolve(project, path), resolve(path)]);
  const writable = await Promise.all(places.map((path) => realLocation(path)));
  await (await import('../../workspace/way-back/user-repository.js')).assertCanCommit(project, branch, writable);
}

/** Does what `--apply` or `--branch` asks for. With neither, or with nothing to bring back, it only looks. */
export async function bringBack(copy: Copy, { apply, branch }: IsolateFlags, prompt: string): Promise<CopyReport> {
  if (!apply && branch === undefined) return reportOn(copy);
  const found = await inspectCopy(copy);
  if (found.changes?.length === 0) return found;
  warnOfFailedCheck(found);
  const report = await (branch === undefined
    ? applyCopy(copy)
    : commitCopy(copy, { branch, message: commitMessageFor(prompt) }));
  return { ...report, failedCheck: found.failedCheck };
}

/** It never fails, since the person must learn where the work is. */
export function reportOn(copy: Copy): Promise<CopyReport> {
  return inspectCopy(copy).catch((error: unknown) => {
    screen.note(warning(`The changes in the private copy could not be listed. ${messageOf(error)}`));
    return { id: copy.id, path: copy.path, state: 'kept' };
  });
}

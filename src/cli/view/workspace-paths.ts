import { isAbsolute, join } from 'node:path';
import type { Session } from '../../session/index.js';

let prefix: string | undefined;
let localFolder: string | undefined;

/** From now on, paths in this session's workspace are shown from there. */
export function showPathsFrom(session: Pick<Session, 'binding' | 'workspace'>): void {
  prefix = `${agentFolderOf(session)}/`;
  localFolder = session.binding.location === undefined ? session.workspace.path : undefined;
}

/** Where this machine has a file that the agent names, if it is in the workspace. */
export function localPathOf(path: string): string | undefined {
  const rest = fromWorkspace(path);
  return localFolder === undefined || isAbsolute(rest) ? undefined : join(localFolder, rest);
}

/** A path that might lead out of the workspace stays whole. */
export function fromWorkspace(path: string): string {
  const rest = prefix && path.startsWith(prefix) ? path.slice(prefix.length) : '';
  return /^($|[/~])|(^|\/)\.\.(\/|$)/.test(rest) ? path : rest;
}

/** Shortens the paths in a title. Never use it on a command, which must be shown as it runs. */
export function withShortPaths(title: string): string {
  if (!prefix) return title;
  const pattern = new RegExp(`(?<=^|[\\s"'\`(])${prefix.replace(/[^\w/]/g, '\\$&')}\\S+`, 'g');
  return title.replace(pattern, fromWorkspace);
}

/** The folder as the agent names it. The sandbox shows a private copy at the project's own path. */
export function agentFolderOf({ binding, workspace }: Pick<Session, 'binding' | 'workspace'>): string {
  return binding.workspace === undefined || binding.sandboxed ? binding.cwd : workspace.path;
}

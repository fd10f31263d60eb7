import { join, resolve, sep } from 'node:path';
import type { AgentToolCall } from '../../protocol/items.js';
import { realLocation, segmentsBelow, unnormalizedJoin } from '../../support/paths.js';

const MAX_PATHS = 1000;
const PATH_ARGUMENT = /(path|root|file|file_?name|dir|directory|folder|destination)s?$/i;
/** Some agents expand a tilde, take a URL, trim blanks or remove backslashes before they open a path. */
const AMBIGUOUS = /^(~|file:|\s)|\s$|\\/i;

export interface Workspace {
  readonly cwd: string;
  /** Files and folders in which an edit can run a program or give an agent more rights. */
  readonly protectedNames: readonly string[];
}

/** The paths that a tool call shows to a person. */
export function shownPaths({ locations, content }: AgentToolCall): string[] {
  return [...locations, ...content.filter((part) => part.type === 'diff')].map(({ path }) => path);
}

/** Tells whether an edit names a path, and every path that it names is an ordinary file of the workspace. */
export async function editsOnlyWorkspace(toolCall: AgentToolCall, workspace: Workspace): Promise<boolean> {
  const paths = new Set([...shownPaths(toolCall), ...pathsInInput(toolCall.input)]);
  if (paths.size === 0 || paths.size > MAX_PATHS) return false;
  const guarded = await protectedLocations(workspace);
  for (const path of paths) if (!(await isOrdinary(path, workspace, guarded).catch(() => false))) return false;
  return true;
}

/** The target of a rename, or a folder to be granted, may appear only in the tool's arguments. */
function* pathsInInput(input: unknown, key = ''): Generator<string> {
  if (typeof input === 'string' && input !== '' && PATH_ARGUMENT.test(key)) yield input;
  if (typeof input !== 'object' || input === null) return;
  for (const [name, value] of Object.entries(input)) yield* pathsInInput(value, Array.isArray(input) ? key : name);
}

/** Settings can be a link to a place with an ordinary name, such as `.claude` to `config/claude`. */
function protectedLocations({ cwd, protectedNames }: Workspace): Promise<string[]> {
  const paths = protectedNames.map((name) => join(cwd, name));
  return Promise.all(paths.map((path) => realLocation(path).catch(() => path)));
}

async function isOrdinary(
  path: string,
  { cwd, protectedNames }: Workspace,
  guarded: readonly string[],
): Promise<boolean> {
  if (AMBIGUOUS.test(path)) return false;
  // Some agents tidy a path first, and others leave `..` to the system.
  const tidied = resolve(cwd, path);
  const landings = [await realLocation(tidied), await realLocation(unnormalizedJoin(cwd, path))];
  const isGuarded = (landing: string): boolean =>
    guarded.some((location) => folded(landing + sep).startsWith(folded(location + sep)));
  if (landings.some(isGuarded)) return false;
  const routes = [...landings.map((landing) => segmentsBelow(cwd, landing)), segmentsBelow(cwd, tidied) ?? []];
  const names = new Set(protectedNames.map(folded));
  return routes.every((segments) => segments?.every((segment) => !names.has(folded(segment))));
}

/** The file systems of macOS take many spellings for one name. */
function folded(name: string): string {
  return name
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .toLowerCase();
}

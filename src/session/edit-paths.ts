import { resolve } from 'node:path';
import { knownAgents } from '../agents/known-agents.js';
import type { AgentToolCall } from '../protocol/items.js';
import { realLocation, segmentsBelow, unnormalizedJoin } from './workspace.js';

const MAX_PATHS = 1000;
/** An edit in one of these can run a program, or give an agent more rights. */
const PROTECTED = new Set(['.git', ...knownAgents.flatMap(({ settingsPaths }) => settingsPaths)]);

/** The paths that a tool call shows to a person. */
export function shownPaths({ locations, content }: AgentToolCall): string[] {
  return [...locations, ...content.filter((part) => part.type === 'diff')].map(({ path }) => path);
}

/** Tells whether an edit names a path, and every path that it names is an ordinary file of the workspace. */
export async function editsOnlyWorkspace(toolCall: AgentToolCall, cwd: string): Promise<boolean> {
  const paths = new Set([...shownPaths(toolCall), ...pathsInInput(toolCall.input)]);
  if (paths.size === 0 || paths.size > MAX_PATHS) return false;
  for (const path of paths) if (!(await isOrdinary(path, cwd).catch(() => false))) return false;
  return true;
}

/** The target of a rename, or a folder to be granted, may appear only in the tool's arguments. */
function* pathsInInput(input: unknown, key = ''): Generator<string> {
  if (typeof input === 'string' && input !== '' && /(path|root)s?$/i.test(key)) yield input;
  if (typeof input !== 'object' || input === null) return;
  for (const [name, value] of Object.entries(input)) yield* pathsInInput(value, Array.isArray(input) ? key : name);
}

async function isOrdinary(path: string, cwd: string): Promise<boolean> {
  // Some agents expand a tilde or take a URL, and some tidy a path before they open it.
  if (/^(~|file:)/i.test(path)) return false;
  const tidied = resolve(cwd, path);
  const landings = [await realLocation(tidied), await realLocation(unnormalizedJoin(cwd, path))];
  const routes = [...landings.map((landing) => segmentsBelow(cwd, landing)), segmentsBelow(cwd, tidied) ?? []];
  return routes.every((segments) => segments?.every((segment) => !PROTECTED.has(segment.toLowerCase())));
}

import { isRecord } from '../support/options.js';

/** A name of this length may have been cut short. */
const MAX_TOOL_NAME_LENGTH = 63;

/** Follows keys into untrusted data. */
export function valueAt(data: unknown, ...keys: string[]): unknown {
  return keys.reduce((value, key) => (isRecord(value) ? value[key] : undefined), data);
}

export function textAt(data: unknown, ...keys: string[]): string | undefined {
  const value = valueAt(data, ...keys);
  return typeof value === 'string' ? value : undefined;
}

export function listAt(data: unknown, ...keys: string[]): readonly unknown[] {
  const value = valueAt(data, ...keys);
  return Array.isArray(value) ? value : [];
}

export function mcpTool(serverName: string | undefined, toolName: string | undefined) {
  return serverName && toolName ? { serverName, toolName } : undefined;
}

/**
 * Reads `mcp__server__tool` only where no other server could have produced it. Agents turn odd characters into
 * underscores, so a server whose name has one is never identified.
 */
export function splitMcpToolName(name: string) {
  if (name.length >= MAX_TOOL_NAME_LENGTH) return undefined;
  const [, server, tool] = /^mcp__([A-Za-z0-9-]+)__(?!_|.*__)(.+)$/.exec(name) ?? [];
  return mcpTool(server, tool);
}

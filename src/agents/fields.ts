import { isRecord } from '../support/options.js';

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

import { readFileSync } from 'node:fs';
import { type ParseError, parse } from 'jsonc-parser';
import { codeOf, invalidOptions, messageOf } from '../support/errors.js';
import { isRecord } from '../support/options.js';
import { quote } from '../support/text.js';

let onRemoteRead: (() => void) | undefined;

/** Runs `plan` for an agent on another machine, whose files are not those of this one. It finds none of them. */
export function withRemoteSettings<Result>(plan: () => Result, onRead: () => void): Result {
  onRemoteRead = onRead;
  try {
    return plan();
  } finally {
    onRemoteRead = undefined;
  }
}

/**
 * Reads an agent's own settings, as JSON with comments, or returns nothing if there is no such file. One that cannot
 * be read is an error, since it may hold a rule that must be kept.
 */
export function readSettingsFile(path: string): Record<string, unknown> | undefined {
  if (onRemoteRead) {
    onRemoteRead();
    return undefined;
  }
  const refusal = (problem: string): Error =>
    invalidOptions(
      `Permission rules cannot be added to the agent's settings in ${quote(path)}: ${problem}. Correct the file.`,
    );
  let text: string;
  try {
    text = readFileSync(path, 'utf8');
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw refusal(messageOf(error));
  }
  const errors: ParseError[] = [];
  const settings = parse(text.trim(), errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  if (errors.length > 0 || !isRecord(settings)) throw refusal('it is not a JSON object');
  return settings;
}

/** Merges objects deeply, as the agents do: a key that both have keeps its place, and takes the later value. */
export function mergeSettings(base: unknown, later: unknown): unknown {
  if (!isRecord(base) || !isRecord(later)) return later ?? base;
  const merged = Object.entries(later).map(([key, value]) => [key, mergeSettings(base[key], value)]);
  return { ...base, ...Object.fromEntries(merged) };
}

/** Reads settings that a variable holds as JSON. An empty variable holds none. */
export function parseJsonVariable(
  env: Readonly<Record<string, string | undefined>>,
  name: string,
  remedy: string,
): unknown {
  try {
    return JSON.parse(env[name]?.trim() || '{}');
  } catch {
    // The parser's own message quotes the text, which can hold an API key.
    throw invalidOptions(`${name} is not plain JSON, so acp-host's settings cannot be added to it. ${remedy}`);
  }
}

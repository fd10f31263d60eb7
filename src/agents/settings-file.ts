import { readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import { type ParseError, parse } from 'jsonc-parser';
import { codeOf, invalidOptions, messageOf } from '../support/errors.js';
import { isRecord } from '../support/options.js';
import { quote } from '../support/text.js';

type ReadFile = (path: string) => string | undefined;

/**
 * Reads an agent's own settings, as JSON with comments, or returns nothing if there is no such file. One that cannot
 * be read is an error, since it may hold a rule that must be kept.
 */
export function readSettingsFile(
  path: string,
  readFile: ReadFile = readLocalFile,
): Record<string, unknown> | undefined {
  const text = readFile(path);
  if (text === undefined) return undefined;
  const errors: ParseError[] = [];
  const settings = parse(text.trim(), errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  if (errors.length > 0 || !isRecord(settings)) throw refusal(path, 'it is not a JSON object');
  return settings;
}

/** Reads only the rules in a Markdown file's front matter, since OpenCode lets a description be invalid YAML. */
export function readFrontMatterRules(path: string, readFile: ReadFile = readLocalFile): unknown {
  const text = readFile(path)?.trim().replaceAll('\r\n', '\n') ?? '';
  const frontMatter = /^---.*\n([\s\S]*?)^---/my.exec(text)?.[1];
  const rules = frontMatter?.match(/^["']?(permission|tools)["']? *:.*\n(([ \t#}].*)?\n)*/gm);
  try {
    return rules ? load(rules.join('')) : undefined;
  } catch {
    throw refusal(path, 'its rules are not valid YAML');
  }
}

function readLocalFile(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw refusal(path, messageOf(error));
  }
}

function refusal(path: string, problem: string): Error {
  return invalidOptions(
    `Permission rules cannot be added to the agent's settings in ${quote(path)}: ${problem}. Correct the file.`,
  );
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

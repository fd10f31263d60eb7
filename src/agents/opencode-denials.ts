import { isRecord } from '../support/options.js';
import { valueAt } from './fields.js';
import { mergeSettings } from './settings-file.js';

/** One of the user's rules. Both `tool` and `pattern` may hold wildcards. */
interface Rule {
  readonly tool: string;
  readonly pattern: string;
  readonly action: 'ask' | 'deny';
}

const MCP_TOOLS = '*_*';
/** OpenCode's own permissions that our rules cover, each with the key of the rule that covers it. */
const COVERED = {
  edit: 'edit*',
  bash: 'bash*',
  webfetch: 'web*',
  websearch: 'web*',
  external_directory: MCP_TOOLS,
  doom_loop: MCP_TOOLS,
};

/**
 * The last matching rule wins, so our `ask` alone would turn the user's `deny` into a question. This repeats the
 * user's rules after ours, with each `allow` changed to `ask`.
 */
export function keepingDenials(config: unknown, mode: string, ours: Readonly<Record<string, string>>): object {
  // OpenCode merges the older `mode` section in last. Keys that are here already keep their place, before ours.
  const older = permissionsIn(valueAt(config, 'mode', mode));
  const rules = rulesIn(config, mode);

  const mcpRules = rules
    .filter(({ tool, pattern }) => pattern === '*' && !Object.hasOwn(COVERED, tool))
    .flatMap(({ tool, action }) => narrowToMcpTools(tool).map((key) => [sameTools(key), action] as const));
  const builtInRules = Object.entries(COVERED).flatMap(([name, key]) => {
    const matching = rules.filter(({ tool }) => matches(tool, name));
    if (ours[key] === 'deny' || !rules.some(({ action }) => action === 'deny')) return [];
    const patterns = matching.map(({ pattern, action }) => [pattern, action] as const);
    return [[sameTools(name), inOrder([['*', 'ask'], ...patterns])] as const];
  });
  const mcp = mcpRules.some(([, action]) => action === 'deny') ? inOrder(mcpRules) : {};
  return { ...older, ...ours, ...mcp, ...Object.fromEntries(builtInRules) };
}

/** A last rule that lets OpenCode enter these folders. What the user's rules deny there stays denied. */
export function allowingFolders(config: unknown, mode: string, folders: readonly string[]): object {
  const rules = rulesIn(config, mode).filter(({ tool }) => matches(tool, 'external_directory'));
  const covers = (folder: string) => (rule: Rule) => matches(rule.pattern, `${folder}/*`);
  const allowed = folders.filter((folder) => rules.findLast(covers(folder))?.action !== 'deny');
  const narrower = rules.filter((rule) => rule.action === 'deny' && !allowed.some((folder) => covers(folder)(rule)));
  return {
    'external_directory*': inOrder([
      ...allowed.map((folder) => [`${folder}/*`, 'allow'] as const),
      ...narrower.map(({ pattern }) => [pattern, 'deny'] as const),
    ]),
  };
}

function rulesIn(config: unknown, mode: string): Rule[] {
  const own = mergeSettings(
    permissionsIn(valueAt(config, 'agent', mode)),
    permissionsIn(valueAt(config, 'mode', mode)),
  );
  return [permissionsIn(config), own].flatMap(listRules);
}

/** A section's `permission`, on top of the older `tools`, which turns tools on and off. */
function permissionsIn(section: unknown): Record<string, unknown> {
  const switches = entriesOf(valueAt(section, 'tools')).map(([tool, isOn]) => [
    tool === 'write' || tool === 'patch' ? 'edit' : tool,
    isOn ? 'allow' : 'deny',
  ]);
  return Object.fromEntries([...switches, ...entriesOf(valueAt(section, 'permission'))]);
}

function listRules(permissions: unknown): Rule[] {
  return entriesOf(permissions).flatMap(([tool, patterns]) =>
    entriesOf(patterns).map(
      ([pattern, action]): Rule => ({ tool, pattern, action: action === 'deny' ? 'deny' : 'ask' }),
    ),
  );
}

/** A bare action is short for `{ "*": action }`. */
function entriesOf(value: unknown): [string, unknown][] {
  if (typeof value === 'string') return [['*', value]];
  return isRecord(value) ? Object.entries(value) : [];
}

/** Keys that together match just those tools of `key` that have an underscore in their name, as every MCP tool has. */
function narrowToMcpTools(key: string): string[] {
  if (key.includes('_')) return [key];
  return [...key.matchAll(/\*/g)].map(({ index }) => key.slice(0, index) + MCP_TOOLS + key.slice(index + 1));
}

/** To OpenCode a final " *" is optional. So this key matches the same tools, but is new and goes last in a merge. */
function sameTools(key: string): string {
  return `${key} *`;
}

function matches(key: string, name: string): boolean {
  const source = key
    .replace(/[^\w*?]/g, '\\$&')
    .replaceAll('?', '.')
    .replace(/\*+/g, '.*');
  return new RegExp(`^${source}$`).test(name);
}

/** Unlike `Object.fromEntries`, this moves a repeated key to the end. */
function inOrder(entries: readonly (readonly [string, string])[]): Record<string, string> {
  const map = new Map<string, string>();
  for (const [key, action] of entries) {
    map.delete(key);
    map.set(key, action);
  }
  return Object.fromEntries(map);
}

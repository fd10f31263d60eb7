import * as z from 'zod';
import { describeIssues, isRecord } from '../../support/options.js';
import { quote } from '../../support/text.js';
import { badFile, type InputFile } from './files.js';

/** One server of a file, whichever editor or agent wrote it. Its variables are not yet expanded. */
export interface McpEntry {
  readonly name: string;
  readonly type: 'stdio' | 'http' | 'sse';
  /** The command of a `stdio` server, or the URL of another. */
  readonly target: string;
  readonly args: readonly string[];
  /** The variables of a `stdio` server, or the headers of another. */
  readonly pairs: Readonly<Record<string, string | boolean | null>>;
  /** The keys that ACP has no place for. */
  readonly unused: readonly string[];
}

const TYPES = {
  stdio: 'stdio',
  local: 'stdio',
  http: 'http',
  'streamable-http': 'http',
  streamable_http: 'http',
  streamableHttp: 'http',
  remote: 'http',
  sse: 'sse',
} as const;

const type = z.enum(Object.keys(TYPES) as (keyof typeof TYPES)[]).optional();
const words = z.array(z.string());
const pairs = z.record(z.string(), z.union([z.string(), z.boolean(), z.null()], 'Expected text')).nullish();

const serverShape = {
  type,
  transportType: type,
  disabled: z.boolean().optional(),
  enabled: z.boolean().optional(),
  command: z.union([z.string(), words], 'Expected text, or a list of words').optional(),
  args: words.nullish(),
  env: pairs,
  environment: pairs,
  url: z.string().optional(),
  httpUrl: z.string().optional(),
  serverUrl: z.string().optional(),
  headers: pairs,
};
const serverSchema = z.looseObject(serverShape);

/** The servers that a file switches on. One that is switched off need not be valid. */
export function entriesOf(config: unknown, file: InputFile): McpEntry[] {
  const settings = isRecord(config) ? config : {};
  const mcp = isRecord(settings.mcp) ? settings.mcp : {};
  const tables = [settings.mcpServers, settings.servers, settings.context_servers, mcp.servers].filter(Boolean);
  // OpenCode keeps its servers in `mcp`, where Gemini keeps the names that it allows and excludes.
  if (tables.length === 0) tables.push(settings.mcp);
  if (!tables.every(isRecord))
    throw badFile(file, 'it needs "mcpServers", "servers", "context_servers" or "mcp", with one key for each server');

  const isOff = (name: string, server: unknown): boolean =>
    (isRecord(server) && (server.disabled === true || server.enabled === false)) ||
    (Array.isArray(mcp.excluded) && mcp.excluded.includes(name)) ||
    (Array.isArray(mcp.allowed) && mcp.allowed.length > 0 && !mcp.allowed.includes(name));
  return tables
    .flatMap((table) => Object.entries(table))
    .filter(([name, server]) => !isOff(name, server))
    .map(([name, server]) => toEntry(name, server, file));
}

function toEntry(name: string, written: unknown, file: InputFile): McpEntry {
  const parsed = serverSchema.safeParse(withFlatCommand(written));
  if (!parsed.success) throw badFile(file, `in the server ${quote(name)}, ${describeIssues(parsed.error.issues)}`);
  const server = parsed.data;
  const [command, ...args] = [server.command ?? [], server.command ? (server.args ?? []) : []].flat();
  const url = server.httpUrl ?? server.url ?? server.serverUrl;
  const type = TYPES[server.type ?? server.transportType ?? (url ? 'http' : 'stdio')];
  const [target, rival] = type === 'stdio' ? [command, url] : [url, command];
  if (!target || rival)
    throw badFile(file, `the server ${quote(name)} needs either "command" or "url", to fit its "type"`);

  const misplaced = type === 'stdio' ? ['headers'] : ['args', 'env', 'environment'];
  const unused = Object.keys(server).filter(
    (key) => (!Object.hasOwn(serverShape, key) || misplaced.includes(key)) && !isBlank(server[key]),
  );
  const pairs = type === 'stdio' ? { ...server.environment, ...server.env } : { ...server.headers };
  return { name, type, target, args, pairs, unused };
}

/** Zed's older files have `"command": { "path", "args", "env" }`. */
function withFlatCommand(server: unknown): unknown {
  if (!isRecord(server) || !isRecord(server.command)) return server;
  const { path, ...rest } = server.command;
  return { ...server, ...rest, command: path };
}

function isBlank(value: unknown): boolean {
  return typeof value === 'object' && Object.keys(value ?? {}).length === 0;
}

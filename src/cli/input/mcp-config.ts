import { resolve } from 'node:path';
import * as z from 'zod';
import type { AcpMcpServer } from '../../provider/index.js';
import { messageOf } from '../../support/errors.js';
import { findProgram } from '../../support/find-program.js';
import { describeIssues } from '../../support/options.js';
import { quote } from '../../support/text.js';
import { screen } from '../view/screen.js';
import { warning } from '../view/style.js';
import { badFile, type InputFile, readText } from './files.js';

const pairs = z
  .record(z.string(), z.union([z.string(), z.number(), z.boolean()], 'Expected text'))
  .default({})
  .transform((record) => Object.entries(record).map(([name, value]) => ({ name, value: String(value) })));

const serverShape = {
  type: z.enum(['stdio', 'http', 'streamable-http', 'sse']).optional(),
  disabled: z.boolean().optional(),
  command: z.string().min(1).optional(),
  args: z.array(z.string()).default([]),
  env: pairs,
  url: z.url({ protocol: /^https?$/ }).optional(),
  headers: pairs,
};
const serverSchema = z.looseObject(serverShape);
const configSchema = z.object({
  mcpServers: z.record(z.string(), serverSchema, 'Expected an object with one entry for each server'),
});

/** Reads the `mcpServers` file that many editors and agents share. */
export async function readMcpConfig(path: string): Promise<AcpMcpServer[]> {
  const file = { path, role: 'MCP', maxBytes: 2 ** 20 };
  const config = configSchema.safeParse(parseJson(await readText(file), file));
  if (!config.success) throw badFile(file, describeIssues(config.error.issues));

  const servers: AcpMcpServer[] = [];
  for (const [name, server] of Object.entries(config.data.mcpServers)) {
    if (server.disabled) continue;
    const unused = Object.keys(server).filter((key) => !Object.hasOwn(serverShape, key));
    if (unused.length > 0)
      screen.note(warning(`${path}: ACP cannot pass on ${unused.join(', ')} of the server ${quote(name)}.`));
    servers.push(await toServer(name, server, file));
  }
  return servers;
}

async function toServer(name: string, server: z.infer<typeof serverSchema>, file: InputFile): Promise<AcpMcpServer> {
  const { command, args, env, url, headers, type = url ? 'http' : 'stdio' } = server;
  if (type !== 'stdio' && url && !command) return { type: type === 'sse' ? 'sse' : 'http', name, url, headers };
  if (type !== 'stdio' || url || !command)
    throw badFile(file, `the server ${quote(name)} needs either "command" or "url", to fit its "type"`);
  // ACP wants an absolute path.
  const found = await findProgram(command);
  if (found) return { name, command: resolve(found), args, env };
  throw badFile(file, `the command ${quote(command)} of the server ${quote(name)} was not found`);
}

function parseJson(text: string, file: InputFile): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser may quote the text around the fault, which can hold a token.
    const [, cause, position] =
      /^(.*?)(?: (?:in JSON )?at position (\d+).*|, (?:\.\.\.)?".*)?$/s.exec(messageOf(error)) ?? [];
    const line = position ? ` on line ${text.slice(0, Number(position)).split('\n').length}` : '';
    throw badFile(file, `it is not JSON (${cause}${line}). Comments and trailing commas are not allowed`);
  }
}

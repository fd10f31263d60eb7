import { resolve } from 'node:path';
import type { AcpMcpServer } from '../../provider/index.js';
import type { AgentOptions } from '../../session/index.js';
import { findProgram } from '../../support/find-program.js';
import { quote } from '../../support/text.js';
import { screen } from '../view/screen.js';
import { paint, safeLine, warning } from '../view/style.js';
import { badFile, type InputFile } from './files.js';
import { readJsonc } from './jsonc.js';
import { entriesOf, type McpEntry } from './mcp-formats.js';
import { McpVariables } from './mcp-variables.js';

/** Reads the MCP files of editors and agents. Of two servers with one name, the later is kept. The values of their variables are added to `secrets`. */
export async function readMcpServers(
  paths: readonly string[],
  agent: AgentOptions,
  secrets: string[],
): Promise<AcpMcpServer[]> {
  const servers = new Map<string, AcpMcpServer>();
  for (const path of new Set(paths)) {
    const file = { path, role: 'MCP', maxBytes: 2 ** 20 };
    if (path.endsWith('.toml')) throw badFile(file, 'TOML is not read. Write the servers as JSON, under "mcpServers"');
    for (const entry of entriesOf(await readJsonc(file), file)) {
      const server = `the server ${quote(entry.name)}`;
      if (servers.has(entry.name)) screen.note(warning(`${path}: ${server} replaces an earlier one of that name.`));
      if (entry.unused.length > 0)
        screen.note(warning(`${path}: ACP cannot pass on ${entry.unused.join(', ')} of ${server}.`));
      const variables = new McpVariables(agent);
      servers.set(entry.name, await toServer(entry, variables, file));
      secrets.push(...variables.usedValues);
    }
  }
  return [...servers.values()];
}

async function toServer(entry: McpEntry, variables: McpVariables, file: InputFile): Promise<AcpMcpServer> {
  const { name, type } = entry;
  const target = variables.expand(entry.target);
  const args = entry.args.map((word) => variables.expand(word));
  const pairs = Object.entries(entry.pairs)
    .filter(([, value]) => value !== null)
    .map(([key, value]) => ({ name: key, value: variables.expand(String(value)) }));
  reportVariables(variables, `${file.path}: the server ${quote(name)}`);

  if (type !== 'stdio') {
    const broken = pairs.find(({ value }) => /(?!\t)\p{Cc}/u.test(value));
    if (broken) {
      const header = `the header ${quote(broken.name)} of the server ${quote(name)}`;
      throw badFile(file, `${header} holds a line break or a control character`);
    }
    if (URL.canParse(target) && /^https?:/i.test(target.trim()))
      return { type, name, url: target.trim(), headers: pairs };
    throw badFile(file, `the "url" of the server ${quote(name)} is not an http or https URL`);
  }
  // ACP wants an absolute path.
  if (variables.isRemote) {
    if (target.startsWith('/')) return { name, command: target, args, env: pairs };
    throw badFile(file, `the command of the server ${quote(name)} must be an absolute path on the agent's machine`);
  }
  const found = await findProgram(target);
  if (found) return { name, command: resolve(found), args, env: pairs };
  const remedy = /\s/.test(entry.target) ? '. Its arguments belong in "args"' : '';
  throw badFile(file, `the command ${quote(entry.target)} of the server ${quote(name)} was not found${remedy}`);
}

function reportVariables({ used, unset, isRemote }: McpVariables, subject: string): void {
  if (used.size > 0) screen.note(paint('dim', safeLine(`${subject} uses ${[...used].join(', ')}.`)));
  const problem = isRemote ? 'is not named with --env' : "is not set in the agent's environment";
  for (const reference of unset)
    screen.note(warning(`${subject} has ${reference}, which ${problem} and stays as it is.`));
}

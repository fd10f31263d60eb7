import { isAbsolute } from 'node:path';
import type { McpServer, ResumeSessionRequest } from '@agentclientprotocol/sdk';
import type { AcpMcpServer } from '../provider/index.js';
import { type OpenSessionOptions, workspaceFiles } from '../session/index.js';
import { findProgram } from '../support/find-program.js';
import { quote } from '../support/text.js';
import type { SessionPlan, Warn } from './backend.js';
import type { Editor } from './editor.js';

export type Offer = Pick<ResumeSessionRequest, 'sessionId' | 'mcpServers' | 'additionalDirectories'>;

/**
 * Adds what the editor offers to the plan's options. The editor acts outside the sandbox and on the real folder, so an
 * agent that is kept from those gets only what a flag lets in. No agent gets the editor's terminals.
 */
export async function withOffer(
  plan: SessionPlan,
  offer: Offer,
  editor: Editor,
  warn: Warn,
): Promise<OpenSessionOptions> {
  const { options, lets } = plan;
  const place = confinementOf(plan);

  function passed<Item>(
    items: readonly Item[],
    isLet: boolean,
    what: string,
    nameOf: (item: Item) => string,
    flag: string,
  ): readonly Item[] {
    if (!place || isLet || items.length === 0) return items;
    const names = items.map((item) => quote(nameOf(item))).join(', ');
    warn(`The agent works ${place}, so it does not get the editor's ${what}: ${names}. To pass them on, add ${flag}.`);
    return [];
  }

  const own = options.mcpServers ?? [];
  const offered = (offer.mcpServers ?? []).filter(({ name }) => !own.some((server) => server.name === name));
  const servers = passed(offered, lets.mcpServers, 'MCP servers', ({ name }) => name, '--editor-mcp');
  const folders = passed(offer.additionalDirectories ?? [], lets.directories, 'other folders', String, '--editor-dirs');
  const usable = await Promise.all(servers.map((server) => toMcpServer(server, plan.isRemote, warn)));
  return {
    ...options,
    mcpServers: [...own, ...usable.flat()],
    additionalDirectories:
      folders.length > 0 ? [...(options.additionalDirectories ?? []), ...folders] : options.additionalDirectories,
    // Checking a path and then handing it to the editor would not do: the agent could swap it for a link in between.
    host: options.sandbox ? editor.offeredOf(workspaceFiles()) : place ? {} : editor.files(offer.sessionId),
  };
}

export function isInCopy({ options, binding }: SessionPlan): boolean {
  return Boolean(options.isolate) || binding?.workspace !== undefined;
}

function confinementOf(plan: SessionPlan): string | undefined {
  if (plan.options.sandbox) return 'in the sandbox';
  if (isInCopy(plan)) return 'in a private copy';
  return plan.isRemote ? 'on another machine' : undefined;
}

async function toMcpServer(server: McpServer, isRemote: boolean, warn: Warn): Promise<AcpMcpServer[]> {
  const pairs = (list: readonly { name: string; value: string }[]) => list.map(({ name, value }) => ({ name, value }));
  const { name } = server;
  if ('type' in server && (server.type === 'http' || server.type === 'sse') && 'url' in server)
    return [{ type: server.type, name, url: server.url, headers: pairs(server.headers) }];
  const { command: given, args, env } = server as Extract<McpServer, { command: string }>;
  // ACP asks for an absolute path, but editors pass on what their users typed.
  const command = isAbsolute(given) ? given : isRemote ? undefined : await findProgram(given);
  if (command && isAbsolute(command)) return [{ name, command, args, env: pairs(env) }];
  warn(`The editor's MCP server ${quote(name)} is left out, since its command was not found. Give its absolute path.`);
  return [];
}

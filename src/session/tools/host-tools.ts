import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import * as z from 'zod';
import type { AgentToolCall } from '../../protocol/items.js';
import type { AcpSessionMcpBinding } from '../../provider/session/mcp-servers.js';
import {
  type AgentHostBinding,
  type AgentHostTool,
  type AgentHostToolResult,
  refusal,
} from '../../runtime/host-binding.js';
import type { Warn } from '../../support/codes.js';
import { invalidOptions, messageOf } from '../../support/errors.js';
import { callback, describeIssues } from '../../support/options.js';
import { validateWith } from '../../support/standard-schema.js';

const HOST_SERVER_NAME = 'host';
/** Agents write `mcp__host__add`, `host_add`, `host.add` and the like, or only `add`. */
const TITLE_OF_HOST_TOOL = new RegExp(`^(?:mcp[_.]{1,2})?${HOST_SERVER_NAME}(?:__|[_./-])(.+)$`);

/** A function of yours that the agent can call. */
export interface HostTool<Input = unknown> {
  /** Tells the model what the tool does and when to use it. */
  readonly description: string;
  /** A Zod or other Standard Schema for an object. Leave it out for a tool without arguments. */
  readonly input?: StandardSchemaV1<unknown, Input>;
  /** What the model is shown. Needed only if `input` cannot give its own JSON Schema. */
  readonly jsonSchema?: Readonly<Record<string, unknown>>;
  /** Returns text or JSON for the model. If it throws, the model learns only that it failed, and you get a warning. */
  run(input: Input, context: { readonly signal: AbortSignal }): unknown;
}

/** Returns `tool` as it is, with the argument of `run` typed from `input`. */
export function defineTool<Input>(tool: HostTool<Input>): HostTool<Input> {
  return tool;
}

const isStandardSchema = (value: unknown): boolean => typeof Object(value)['~standard']?.validate === 'function';

export const toolsSchema = z.record(
  z.string(),
  z.object({
    description: z.string().min(1),
    input: z.custom(isStandardSchema, 'Expected a Zod schema, or another Standard Schema').optional(),
    run: callback(),
  }),
);

/** Joins the caller's tools and those of delegation, since a session has one binding. */
export function bindTools(
  tools: Readonly<Record<string, HostTool>>,
  delegation: AgentHostBinding | undefined,
  warn: Warn,
): AgentHostBinding | undefined {
  const byName = new Map(Object.entries(tools));
  if (byName.size === 0) return delegation;
  return {
    bindingId: crypto.randomUUID(),
    tools: [...(delegation?.tools ?? []), ...[...byName].map(([name, tool]) => describeTool(name, tool))],
    instructions: delegation?.instructions,
    async invoke(invocation) {
      const { toolName, arguments: input, signal = new AbortController().signal } = invocation;
      const tool = byName.get(toolName);
      // The runtime lets through only the names listed above.
      if (!tool) return (delegation as AgentHostBinding).invoke(invocation);
      try {
        return await callTool(tool, input, signal);
      } catch (error) {
        if (!signal.aborted) warn('host_tool_failed', `The tool "${toolName}" threw: ${messageOf(error)}`);
        throw error;
      }
    },
    release: () => delegation?.release(),
  };
}

/** A server's name is set only where the agent's dialect can vouch for it. A title alone earns only a warning. */
export function callsOneOf(
  binding: AgentHostBinding | undefined,
  warn: Warn,
): (toolCall: AgentToolCall, title: string) => boolean {
  const names = new Set(binding?.tools.map(({ name }) => name));
  const warned = new Set<string>();
  return ({ serverName, toolName = '' }, title) => {
    if (serverName !== undefined) return serverName === HOST_SERVER_NAME && names.has(toolName);
    const claimed = TITLE_OF_HOST_TOOL.exec(title)?.[1] ?? title;
    if (names.has(claimed) && !warned.has(claimed)) {
      warned.add(claimed);
      warn(
        'host_tool_unidentified',
        `A call looks like the host's tool "${claimed}", but this agent, or this version of it, does not say which ` +
          'server a call goes to, so it is not approved as one. Upgrade the agent, or approve it in a permissions function.',
      );
    }
    return false;
  };
}

/** Serves a session's tools to its agent. `onReached` is called whenever the agent lists them or calls one. */
export function servedOverLoopback(onReached: () => void): AcpSessionMcpBinding {
  return {
    transport: 'http',
    async create({ hostBinding, signal }) {
      // Most sessions have no tools, and need not load an MCP server.
      const { startDelegationMcpBridge } = await import('../../orchestration/mcp/bridge.js');
      const invoke: AgentHostBinding['invoke'] = (invocation) => {
        onReached();
        return hostBinding.invoke(invocation);
      };
      const { server, release } = await startDelegationMcpBridge({
        binding: { ...hostBinding, invoke },
        name: HOST_SERVER_NAME,
        signal,
        onToolsListed: onReached,
      });
      const headers = Object.entries(server.headers).map(([name, value]) => ({ name, value }));
      return { mcpServers: [{ type: 'http', name: server.name, url: server.url, headers }], release };
    },
  };
}

async function callTool(tool: HostTool, input: unknown, signal: AbortSignal): Promise<AgentHostToolResult> {
  const checked = tool.input ? await validateWith(tool.input, input) : { value: input };
  if (!checked.issues) return { kind: 'success', value: await tool.run(checked.value, { signal }) };
  const issues = checked.issues.map(({ message, path = [] }) => ({
    message,
    path: path.map((segment) => (typeof segment === 'object' ? segment.key : segment)),
  }));
  return refusal('host_tool_invalid_arguments', describeIssues(issues));
}

function describeTool(name: string, { description, input, jsonSchema }: HostTool): AgentHostTool {
  if (jsonSchema || !input) return { name, description, inputSchema: jsonSchema ?? { type: 'object', properties: {} } };
  try {
    const { jsonSchema: converter } = input['~standard'] as Partial<StandardJSONSchemaV1.Props>;
    if (!converter) throw new Error('its library has no converter');
    return { name, description, inputSchema: converter.input({ target: 'draft-2020-12' }) };
  } catch (error) {
    throw invalidOptions(
      `The input of the tool "${name}" gives no JSON Schema: ${messageOf(error)}. Add a jsonSchema to the tool.`,
    );
  }
}

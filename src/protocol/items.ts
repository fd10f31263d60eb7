import * as z from 'zod';
import { idSchema } from './ids.js';

const contentSchema = z.lazy(() =>
  z.discriminatedUnion('type', [
    z.object({ type: z.literal('text'), text: z.string() }),
    z.object({ type: z.enum(['image', 'audio']), mediaType: z.string(), data: z.string() }),
    z.object({
      type: z.literal('resource'),
      uri: z.string(),
      name: z.string().optional(),
      mediaType: z.string().optional(),
      text: z.string().optional(),
      data: z.string().optional(),
    }),
    z.object({ type: z.literal('diff'), path: z.string(), oldText: z.string().nullable(), newText: z.string() }),
    z.object({
      type: z.literal('terminal'),
      terminalId: z.string(),
      /** The latest snapshot, if the terminal is one of the host's. */
      output: z.string().optional(),
      truncated: z.boolean().optional(),
    }),
    z.object({ type: z.literal('session'), conversationId: z.string() }),
  ]),
);

export const toolCallSchema = z.lazy(() =>
  z.object({
    /** The agent's own ID. A tool that outlives its turn comes back as a new item with the same one. */
    toolCallId: z.string().optional(),
    toolKind: z.enum(['read', 'edit', 'delete', 'move', 'search', 'execute', 'think', 'fetch', 'switch_mode', 'other']),
    toolName: z.string().optional(),
    /** The MCP server that has the tool, where the agent says so by more than a title. */
    serverName: z.string().optional(),
    /** The session ID under which a sub-agent made this call. */
    subagentId: z.string().optional(),
    commandSummary: z.string().optional(),
    exitCode: z.number().optional(),
    input: z.unknown().optional(),
    output: z.unknown().optional(),
    locations: z.array(z.object({ path: z.string(), line: z.number().optional() })),
    content: z.array(contentSchema),
  }),
);

const fileChangeSchema = z.object({
  path: z.string(),
  changeKind: z.enum(['created', 'modified', 'deleted', 'renamed', 'unknown']),
});

const itemBase = {
  itemId: idSchema,
  status: z.enum(['pending', 'in_progress', 'completed', 'failed', 'canceled', 'unknown']),
  title: z.string().optional(),
  summary: z.string().optional(),
  /** The tool call that started the sub-agent whose item this is, where the agent tells us. */
  parentItemId: idSchema.optional(),
};

const toolItemSchema = z.object({
  ...itemBase,
  itemKind: z.enum(['dynamic_tool_call', 'command_execution', 'mcp_tool_call']),
  details: toolCallSchema,
});

export const itemSchema = z.lazy(() =>
  z.discriminatedUnion('itemKind', [
    z.object({
      ...itemBase,
      itemKind: z.enum(['user_message', 'assistant_message', 'reasoning', 'plan', 'unknown']),
      /** Media. A message's text arrives as `content.delta` events. */
      details: z.object({ content: z.array(contentSchema) }).optional(),
    }),
    toolItemSchema,
    z.object({
      ...itemBase,
      itemKind: z.literal('file_change'),
      /** `truncated` means that some paths are outside the working directory; the tool's item has them. */
      details: z.object({ changes: z.array(fileChangeSchema), truncated: z.boolean().optional() }),
    }),
  ]),
);

/** A whole snapshot of one message, tool call or set of file changes. More kinds may be added. */
export type AgentItem = z.infer<typeof itemSchema>;
/** The item of a tool call. */
export type AgentToolItem = z.infer<typeof toolItemSchema>;
export type AgentItemStatus = AgentItem['status'];
/** Everything that the agent has said about one tool call, merged. */
export type AgentToolCall = z.infer<typeof toolCallSchema>;
/** What a tool or a message shows. `data` is base64. */
export type AgentContent = z.infer<typeof contentSchema>;
export type AgentFileChange = z.infer<typeof fileChangeSchema>;

/** A file that differs on disk. Its path is relative to the working directory, with `/` between its segments. */
export interface ChangedFile {
  readonly path: string;
  readonly changeKind: 'created' | 'modified' | 'deleted' | 'renamed';
  /** Where a renamed file was. */
  readonly previousPath?: string;
}

export function isFinalStatus(status: AgentItemStatus): boolean {
  return status === 'completed' || status === 'failed' || status === 'canceled';
}

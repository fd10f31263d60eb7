import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { AgentToolCall } from '../../protocol/items.js';
import { isRecord } from '../../support/options.js';
import type { AcpDialect } from '../dialect.js';
import { fromToolContent } from './content.js';

/** A tool call after one more frame. Each field that the frame has replaces the one before. */
export function mergeToolCall(before: AgentToolCall, update: ToolCallUpdate, dialect: AcpDialect): AgentToolCall {
  const details = { ...before };
  if (update.kind) details.toolKind = update.kind;
  if (update.name && before.serverName === undefined) details.toolName = update.name;
  const input = update.rawInput ?? dialect.argumentsInContent?.(update);
  if (input != null) details.input = input;
  if (update.rawOutput != null) details.output = update.rawOutput;
  if (update.locations)
    details.locations = update.locations.map(({ path, line }) => (line == null ? { path } : { path, line }));
  if (update.content) details.content = update.content.map(fromToolContent);
  if (details.toolKind === 'execute')
    details.commandSummary = commandOf(details.input) ?? update.title ?? before.commandSummary;

  const exit = update._meta?.terminal_exit;
  if (isRecord(exit) && typeof exit.exit_code === 'number') details.exitCode = exit.exit_code;
  return Object.assign(details, dialect.identifyMcpTool?.(update));
}

function commandOf(input: unknown): string | undefined {
  if (!isRecord(input)) return undefined;
  const { command, commands } = input;
  if (typeof command === 'string') return command;
  return Array.isArray(commands) && commands.every((line) => typeof line === 'string')
    ? commands.join('\n')
    : undefined;
}

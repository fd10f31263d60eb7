import { resolve } from 'node:path';
import { type PermissionOption, RequestError, type RequestPermissionResponse } from '@agentclientprotocol/sdk';
import { messageOf } from '../../support/errors.js';
import type { ScriptedApproval, ScriptedCall, ScriptedTool, Withdrawable } from './types.js';

const REQUEST_CANCELLED = -32800;

const ONCE_ONLY: readonly PermissionOption[] = [
  { optionId: 'allow', name: 'Allow', kind: 'allow_once' },
  { optionId: 'reject', name: 'Reject', kind: 'reject_once' },
];

export async function playTool(call: ScriptedCall, toolCallId: string, tool: ScriptedTool): Promise<void> {
  void call.update({ sessionUpdate: 'tool_call', ...describe(call, toolCallId, tool) });
  await runTool(call, toolCallId, tool);
}

export async function askApproval(
  call: ScriptedCall,
  toolCallId: string,
  { options = ONCE_ONLY, ...tool }: ScriptedApproval,
  withdrawal?: Withdrawable,
): ReturnType<ScriptedCall['ask']> {
  const toolCall = describe(call, toolCallId, tool);
  void call.update({ sessionUpdate: 'tool_call', ...toolCall });
  const answer = await call
    .request<RequestPermissionResponse>('session/request_permission', { toolCall, options }, withdrawal)
    .catch((error: unknown) => {
      if (!(error instanceof RequestError && error.code === REQUEST_CANCELLED)) throw error;
    });
  if (answer?.outcome.outcome !== 'selected') return 'canceled';

  const { optionId } = answer.outcome;
  const chosen = options.find((option) => option.optionId === optionId);
  if (!chosen) throw new Error(`The host chose ${JSON.stringify(optionId)}, which was not offered.`);
  if (chosen.kind.startsWith('allow')) {
    await runTool(call, toolCallId, tool);
    return 'approved';
  }
  await call.update({ sessionUpdate: 'tool_call_update', toolCallId, status: 'failed' });
  return 'denied';
}

function describe(call: ScriptedCall, toolCallId: string, tool: ScriptedTool): object {
  const { title, diff, terminal, locations = diff && [diff.path] } = tool;
  return {
    toolCallId,
    title,
    kind: tool.kind ?? (diff ? 'edit' : terminal ? 'execute' : 'other'),
    status: 'pending',
    rawInput: tool.input,
    locations: locations?.map((path) => ({ path: resolve(call.cwd, path) })),
    content: contentOf(call, toolCallId, tool),
    _meta: terminal && { terminal_info: { terminal_id: toolCallId, cwd: call.cwd } },
  };
}

function contentOf(call: ScriptedCall, toolCallId: string, tool: ScriptedTool, text?: string): object[] | undefined {
  const content: object[] = [];
  if (tool.diff) content.push({ type: 'diff', ...tool.diff, path: resolve(call.cwd, tool.diff.path) });
  if (tool.terminal) content.push({ type: 'terminal', terminalId: toolCallId });
  if (text !== undefined) content.push({ type: 'content', content: { type: 'text', text } });
  return content.length > 0 ? content : undefined;
}

async function runTool(call: ScriptedCall, toolCallId: string, tool: ScriptedTool): Promise<void> {
  const { terminal, output, status = terminal?.exitCode ? 'failed' : 'completed' } = tool;
  const report = (fields: object) => call.update({ sessionUpdate: 'tool_call_update', toolCallId, ...fields });
  if (status === 'pending') return;

  void report({ status: 'in_progress' });
  for (const data of [terminal?.output ?? []].flat()) {
    void report({ _meta: { terminal_output: { terminal_id: toolCallId, data } } });
  }
  try {
    if (tool.run) await tool.run();
  } catch (error) {
    await report({ status: 'failed', content: contentOf(call, toolCallId, tool, messageOf(error)) });
    throw error;
  }
  const exit = terminal && status !== 'in_progress' && { terminal_id: toolCallId, exit_code: terminal.exitCode ?? 0 };
  await report({
    status,
    content: output === undefined ? undefined : contentOf(call, toolCallId, tool, output),
    _meta: exit ? { terminal_exit: { ...exit, signal: null } } : undefined,
  });
}

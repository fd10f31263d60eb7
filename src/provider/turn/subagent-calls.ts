import type { ToolCallUpdate } from '@agentclientprotocol/sdk';

/** The key is a symbol, so that an agent's JSON cannot set it. */
const SUBAGENT = Symbol('subagent');

/** Marks a frame as that of a sub-agent's tool call. Its ID gets a prefix, since each session numbers its own calls. */
export function asSubagents<Frame extends ToolCallUpdate>(frame: Frame, sessionId: string): Frame {
  return Object.assign(frame, { toolCallId: `${sessionId}/${frame.toolCallId}`, [SUBAGENT]: sessionId });
}

export function subagentOf(frame: ToolCallUpdate & { readonly [SUBAGENT]?: string }): string | undefined {
  return frame[SUBAGENT];
}

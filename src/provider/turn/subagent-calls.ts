import type { ToolCallUpdate } from '@agentclientprotocol/sdk';

const subagents = new WeakMap<object, string>();

/** Marks a frame as that of a sub-agent's tool call. Its ID gets a prefix, since each session numbers its own calls. */
export function asSubagents<Frame extends ToolCallUpdate>(frame: Frame, sessionId: string): Frame {
  frame.toolCallId = `${sessionId}/${frame.toolCallId}`;
  subagents.set(frame, sessionId);
  return frame;
}

export function subagentOf(frame: ToolCallUpdate): string | undefined {
  return subagents.get(frame);
}

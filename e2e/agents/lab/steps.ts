/** One reply of the scripted model, in words that fit every agent. */
export type Step =
  | { say: string; think?: string }
  /** Streams the start of a long answer, and then nothing until the agent hangs up. */
  | { stall: true }
  /** Answers with this HTTP status, and goes on doing so until the next script. */
  | { status: number }
  | ToolStep
  /** Chooses the reply once the request is there. */
  | ((requestBody: string) => Step);

export type ToolStep =
  /** The path is relative to the workspace. */
  | { write: string; content: string }
  | { read: string }
  /** Where an agent sandboxes commands, the model asks to leave the sandbox unless `sandboxed` is set. */
  | { run: string; sandboxed?: boolean }
  | { plan: string[] }
  | { mcp: string; server: string; input: object }
  | { ask: string; choices: string[] }
  /** Hands a task to a sub-agent, which takes its replies from the same script. */
  | { subagent: string }
  /** Any tool, by the agent's own name for it. */
  | { call: string; input: object };

export interface ToolCall {
  name: string;
  input: object;
}

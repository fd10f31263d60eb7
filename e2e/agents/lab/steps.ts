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

/** How one agent is pointed at the scripted model, and what it calls its tools. A tool that it lacks is absent. */
export interface Recipe {
  /** The packages whose versions the table in docs/agents.md shows. */
  packages: string[];
  /** A model that it does not start on: what a person chooses, and a part of the name that is then sent. */
  otherModel: { choice: string; sent: string };
  credentials: Record<string, string>;
  env(model: string, home: string): Record<string, string>;
  /** Files under HOME. None of them says anything about permissions. Objects are written as JSON. */
  files(model: string, signedIn: boolean): Record<string, string | object>;
  /** Variables that make it take its key and its base URL from variables, if it can and `env` does not. */
  keyFromVariables?(model: string): Record<string, string>;
  /** Files with which a checkout makes it run a script of the workspace, unasked, by the time of its first command. */
  hook(script: string): Record<string, string | object>;
  write(path: string, content: string): ToolCall;
  /** Replaces one line of a file. */
  replace?(path: string, from: string, to: string): ToolCall;
  read(path: string): ToolCall;
  run(command: string, sandboxed: boolean): ToolCall;
  plan?(entries: string[]): ToolCall[];
  mcp?(server: string, tool: string): string;
  ask?(question: string, choices: string[]): ToolCall;
  subagent?(task: string): ToolCall;
}

import type { ToolCall } from './steps.js';

/** How one agent is pointed at the scripted model, and what it calls its tools. A tool that it lacks is absent. */
export interface Recipe {
  /** The packages whose versions the table in docs/agents.md shows. */
  packages: string[];
  /** A model that it does not start on: what a person chooses, and a part of the name that is then sent. */
  otherModel?: { choice: string; sent: string };
  credentials: Record<string, string>;
  env(model: string, home: string, signedIn: boolean): Record<string, string>;
  /** Files under HOME. None of them says anything about permissions. Objects are written as JSON. */
  files(model: string, signedIn: boolean, cwd: string): Files;
  /** Variables that make it take its key and its base URL from variables, if it can and `env` does not. */
  keyFromVariables?(model: string): Record<string, string>;
  /** Files with which a checkout makes it run a script of the workspace, unasked, by the time of its first command. */
  hook(script: string): Files;
  write(path: string, content: string): ToolCall;
  /** Replaces one line of a file. */
  replace?(path: string, from: string, to: string): ToolCall;
  read(path: string): ToolCall;
  run(command: string, sandboxed: boolean): ToolCall;
  plan?(entries: string[]): ToolCall[];
  mcp?(server: string, tool: string, input: object): ToolCall;
  ask?(question: string, choices: string[]): ToolCall;
  subagent?(task: string): ToolCall;
  /** Settings that would let it act unasked, by their path under HOME and under the workspace. */
  permissive?: { user: Files; project?: Files; env?: Record<string, string> };
  /** Every agent that can ask has this. */
  tools?: ToolClasses;
  quirks?: Quirks;
  /** Tells a request that offers tools but is no step of the turn, such as one for a title. */
  isSideRequest?(body: string): boolean;
  /** It unpacks itself into this folder of each new HOME, when `command` runs. The labs share one copy. */
  unpacks?: { folder: string; command: string[] };
}

export type Files = Record<string, string | object>;
export type Place = { cwd: string };

/** Every tool that a pinned agent offers under a policy function, by what keeps it within the policy. */
interface ToolClasses {
  /** It changes nothing outside the conversation: it reads, searches, fetches, plans or asks. */
  harmless: string[];
  /** It acts, and is held by a rule, a mode or a sandbox, but is not called here. */
  guarded: string[];
  /** It acts. With these arguments it must ask. */
  asks: Record<string, (lab: Place) => object>;
}

/** Where an agent differs from what the scenarios expect of most. They check each of these too. */
export interface Quirks {
  /** It asks before an edit even when nothing makes it. */
  asksByDefault?: boolean;
  /** The outcome of a turn in which an action was denied. Most go on, and complete it. */
  afterDenial?: 'canceled';
  /** It has a to-do tool, but sends it as an ordinary tool call. */
  planIsToolCall?: boolean;
  /** The category of the failure. Most give `authentication`. */
  on401?: string;
  /** The category of the failure. Most retry. */
  on429?: string;
  /** It opens, and the turn fails with this category. Most refuse to open. */
  withoutCredentials?: string;
  /** Its MCP calls name their server only in a title. */
  hidesMcpServer?: boolean;
  /** It would run `> file` unasked, so a preset takes its shell away. */
  runsBareRedirects?: boolean;
  /** It asks before it reads a file, too. */
  asksToRead?: boolean;
  /** Its forms offer the model's choices, and no field for other words. */
  formHasOnlyChoices?: boolean;
  /** Its tool for questions speaks a protocol of the vendor's own. The call fails, and the turn goes on. */
  asksPrivately?: boolean;
  takesNoImages?: boolean;
  /** A conversation's title is its first prompt, at least until the model has given another. */
  titleIsPrompt?: boolean;
  /** It forgets a canceled answer, and replays the prompts on both sides of it with nothing to tell them apart. */
  joinsPrompts?: boolean;
  forkDropsMcpServers?: boolean;
  /** It saves embedded text to a temporary file, and gives its model the path. */
  savesAttachments?: boolean;
  /** A tool's kind comes only in its second frame, when the item's kind is already set. */
  givesKindLate?: boolean;
  /** Its asking rules take the tool for sub-agents away; or it asks to start one, which then acts unasked. */
  subagents?: 'off' | 'unasked';
  /** No variable sets its base URL, so its key goes into the sandbox. */
  keyGoesInside?: boolean;
}

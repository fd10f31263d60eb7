import type * as acp from '@agentclientprotocol/sdk';
import type { WireMessage } from '../peer/stdio.js';

/** A whole agent, or just the turn that answers every prompt. */
export type Script = AgentScript | TurnScript;

/** One turn: a list of steps, or a function that acts through `turn`. */
export type TurnScript = readonly Step[] | ((turn: ScriptedTurn) => unknown);

/** A scripted agent in full. */
export interface AgentScript {
  /** A session's first prompt plays the first turn, and so on. The last turn repeats. */
  readonly turns?: readonly TurnScript[];
  /** Fields of the `initialize` result, such as `agentCapabilities`, `authMethods` and `agentInfo`. */
  readonly initialize?: Partial<acp.InitializeResponse>;
  /** The settings that each session starts with. The host can change them. */
  readonly configOptions?: readonly acp.SessionConfigOption[];
  readonly modes?: acp.SessionModeState;
  /** By method. What a handler returns is the result; if it returns nothing, the usual behaviour follows. */
  readonly handlers?: {
    readonly [Method in keyof acp.AgentRequestParamsByMethod]?: Handler<acp.AgentRequestParamsByMethod[Method]>;
  } & { readonly [method: string]: Handler<never> | undefined };
}

export type Handler<Params = unknown> = readonly Step[] | ((call: ScriptedCall<Params>) => unknown);

/** A tool call, from its start to its end. */
export interface ScriptedTool {
  readonly title: string;
  readonly id?: string;
  /** By default `edit` with a `diff`, `execute` with a `terminal`, and otherwise `other`. */
  readonly kind?: acp.ToolKind;
  readonly input?: unknown;
  /** Paths. Here and in `diff`, a relative one is resolved against the session's folder. */
  readonly locations?: readonly string[];
  readonly diff?: { readonly path: string; readonly oldText?: string | null; readonly newText: string };
  readonly output?: string;
  readonly terminal?: { readonly output: string | readonly string[]; readonly exitCode?: number };
  /** Where the call ends up. `pending` and `in_progress` leave it unfinished. */
  readonly status?: acp.ToolCallStatus;
  /** Real work, done while the call is in progress. If it throws, the call fails. */
  readonly run?: () => unknown;
}

export interface ScriptedApproval extends ScriptedTool {
  /** By default `allow` (once) and `reject` (once). */
  readonly options?: readonly acp.PermissionOption[];
}

export interface ScriptedMcpCall {
  readonly name: string;
  readonly input?: Readonly<Record<string, unknown>>;
}

export interface Withdrawable {
  /** Aborting it withdraws the request with `$/cancel_request`. */
  readonly signal?: AbortSignal;
}

/** What a script can do. Output leaves in the order of the calls, awaited or not. */
export interface Actions {
  say(text: string, options?: { readonly messageId?: string }): Promise<void>;
  think(text: string): Promise<void>;
  /** Replaces the plan. A string is a pending entry. */
  plan(entries: readonly (string | (Partial<acp.PlanEntry> & { readonly content: string }))[]): Promise<void>;
  /** Reports a tool call without asking. */
  tool(tool: ScriptedTool): Promise<void>;
  /** Asks approval for a tool call, then plays it if approved and fails it if denied. */
  ask(tool: ScriptedApproval, options?: Withdrawable): Promise<'approved' | 'denied' | 'canceled'>;
  /** Calls one of the host's tools, or another HTTP MCP server's, and reports that. Resolves to the tool's text. */
  mcp(tool: ScriptedMcpCall): Promise<string>;
  form(
    form: { readonly message: string; readonly schema: acp.ElicitationSchema },
    options?: Withdrawable,
  ): Promise<acp.CreateElicitationResponse>;
  /** Streams `chunks` copies of `text`, or copies without end, until canceled. Resolves to the number sent. */
  flood(flood: { readonly chunks?: number; readonly text?: string; readonly ignoreCancel?: boolean }): Promise<number>;
  /** Waits until the host cancels, or for good. */
  hang(until?: 'until-cancel' | 'forever'): Promise<void>;
  /** Waits this many milliseconds, or until the host cancels. */
  wait(ms: number): Promise<void>;
  /** Ends the process, after what was already sent. The exit code defaults to 1. */
  crash(crash?: { readonly exitCode?: number; readonly signal?: string; readonly stderr?: string }): Promise<never>;
  /** Answers with a JSON-RPC error, by default an internal one. Like `stop` and `respond`, it throws. */
  fail(error?: { readonly code?: number; readonly message?: string; readonly data?: unknown }): never;
  stop(reason: acp.StopReason): never;
  /** Answers with exactly this result. */
  respond(result: unknown): never;
  /** Sends any session update, valid or not. */
  update(update: acp.SessionUpdate | Readonly<Record<string, unknown>>): Promise<void>;
  /** Calls the host. The session ID is filled in for the standard methods that need one. */
  request<Result = unknown>(method: string, params?: object, options?: Withdrawable): Promise<Result>;
  notify(method: string, params?: object): Promise<void>;
  /** One write to stdout: exact bytes, or a line for each message. A response among them replaces the usual one. */
  raw(data: string | Uint8Array | readonly WireMessage[]): Promise<void>;
  stderr(text: string): void;
  /** Plays more once the response has been sent. */
  after(more: readonly Step[] | (() => unknown)): void;
}

/** A request or notification from the host, and the means to act on it. */
export interface ScriptedCall<Params = unknown> extends Actions {
  /** The JSON-RPC ID. A notification has none. */
  readonly id: WireMessage['id'];
  readonly params: Params;
  /** Empty outside a session, like `cwd` and `mcpServers`. In `session/new`, the ID about to be given out. */
  readonly sessionId: string;
  readonly cwd: string;
  readonly mcpServers: readonly acp.McpServer[];
  /** Aborts when the host cancels or disconnects. */
  readonly signal: AbortSignal;
}

/** A prompt from the host, and the means to answer it. */
export interface ScriptedTurn extends ScriptedCall<acp.PromptRequest> {
  readonly prompt: readonly acp.ContentBlock[];
  /** The prompt's text blocks, a line break between them. */
  readonly text: string;
}

type StepOf<Name extends keyof Actions> = Name extends unknown
  ? { readonly [Key in Name]: NonNullable<Parameters<Actions[Name]>[0]> }
  : never;

/** An action as plain data: `{ say: 'Hi' }` does what `turn.say('Hi')` does. */
export type Step =
  | StepOf<Exclude<keyof Actions, 'ask' | 'request' | 'notify'>>
  | { readonly ask: ScriptedApproval; readonly approved?: readonly Step[]; readonly denied?: readonly Step[] }
  | { readonly request: string; readonly params?: object }
  | { readonly notify: string; readonly params?: object };

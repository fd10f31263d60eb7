import type { SessionUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk';
import * as z from 'zod';
import type { AgentError } from '../protocol/agent-error.js';
import { optionalCallbacks } from '../support/options.js';

/** What one vendor says outside the standard, mapped explicitly. Each function gets untrusted data. */
export interface AcpDialect {
  /** Sent as `clientCapabilities._meta`, to ask for a vendor feature that is mapped. */
  readonly clientMeta?: Readonly<Record<string, unknown>>;
  /** Sent as `_meta` with `session/new`, `session/load` and `session/resume`. */
  readonly sessionMeta?: Readonly<Record<string, unknown>>;
  /** After opening, wait until the agent has been quiet this long, so that a banner stays out of the first turn. */
  readonly quietAfterOpeningMs?: number;
  /** The agent drops all of a prompt but its text, whatever it advertises. Images are refused, and links go as text. */
  readonly readsOnlyText?: boolean;
  /** Its `outputTokens` include its `thoughtTokens`, which ACP counts apart. */
  readonly outputIncludesThoughts?: boolean;
  /** Finds the version in the `_meta` of the answer to `initialize`, for an agent that sends no `agentInfo`. */
  versionInMeta?(meta: Readonly<Record<string, unknown>>): string | undefined;
  /** Finds a failure that the agent reports in a `session_info_update`, and then ends as if it had succeeded. */
  failureInUpdate?(update: Extract<SessionUpdate, { sessionUpdate: 'session_info_update' }>): AgentError | undefined;
  /** Finds a failure that the agent reports as the last chunk of its answer, and then ends as if it had succeeded. */
  failureInText?(lastChunk: string): AgentError | undefined;
  /** Finds a notice that the agent sends as a chunk of its answer. It becomes a warning, unless it is returned empty. */
  noticeInText?(chunk: string): string | undefined;
  /** Reads a tool's whole arguments from a frame that has no `rawInput`. Return nothing while they are incomplete. */
  argumentsInContent?(toolCall: ToolCallUpdate): unknown;
  /** Classifies an error response. Return nothing to keep the standard mapping; copy no text from the agent. */
  classifyError?(error: { code: number; message: string; data?: unknown }): AgentError | undefined;
  /** Identifies an MCP call from one tool call, update or approval, by fields that the model cannot write. */
  identifyMcpTool?(toolCall: ToolCallUpdate): { serverName: string; toolName: string } | undefined;
  /** Says what an approval grants beyond the call itself. It becomes the subject's `description`. */
  describeGrant?(toolCall: ToolCallUpdate): string | undefined;
  /** Finds the ID of the tool call that started the sub-agent whose tool call or message this is. */
  parentToolCallId?(meta: Readonly<Record<string, unknown>>): string | undefined;
  /** A chunk of a replayed message, less what the agent added and nobody said. An empty one is left out. */
  withoutInventedText?(text: string, speaker: 'user' | 'agent'): string;
  /** Finds settings outside the standard in the result of `session/new`, `session/load` or `session/resume`. */
  extraSettings?(result: Readonly<Record<string, unknown>>): readonly AcpDialectSetting[];
  /** Runs once the agent has opened or resumed a session, within the same deadline. If it throws, the opening fails. */
  checkOpening?(opened: AcpOpenedSession): void | Promise<void>;
}

/** A session that the agent has just opened. All that comes from the agent is untrusted. */
export interface AcpOpenedSession {
  /** What it said of itself when it started. */
  readonly agent: { readonly reportedName?: string; readonly version?: string };
  readonly cwd: string;
  readonly sessionId: string;
  /** The result of `session/new`, `session/load` or `session/resume`. */
  readonly result: Readonly<Record<string, unknown>>;
  /** Sends a request of the vendor's own. Resolves to its result, or to nothing if the agent answers with an error. */
  request(method: string, params: Readonly<Record<string, unknown>>): Promise<unknown>;
}

/** A setting with a request of its own. A successful response confirms the change. */
export interface AcpDialectSetting {
  readonly id: string;
  readonly name: string;
  readonly category?: string;
  readonly currentValue: string;
  readonly options: readonly { readonly value: string; readonly name: string; readonly description?: string }[];
  /** The request that selects a value: its parameters are `sessionId` and `parameter`. */
  readonly method: string;
  readonly parameter: string;
}

export const dialectSchema = z.lazy(() =>
  z.strictObject({
    clientMeta: z.record(z.string(), z.json()).optional(),
    sessionMeta: z.record(z.string(), z.json()).optional(),
    quietAfterOpeningMs: z.int().min(0).max(10_000).optional(),
    outputIncludesThoughts: z.boolean().optional(),
    readsOnlyText: z.boolean().optional(),
    ...optionalCallbacks(
      'versionInMeta',
      'failureInUpdate',
      'failureInText',
      'noticeInText',
      'argumentsInContent',
      'classifyError',
      'identifyMcpTool',
      'describeGrant',
      'parentToolCallId',
      'withoutInventedText',
      'extraSettings',
      'checkOpening',
    ),
  }),
);

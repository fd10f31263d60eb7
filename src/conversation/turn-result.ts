import { resolve } from 'node:path';
import type { AgentEvent, AgentEventPayload, AgentTurnCompletion } from '../protocol/events.js';
import type { AgentItem, ChangedFile } from '../protocol/items.js';
import type { AgentRequest, Denial } from '../protocol/requests.js';
import { segmentsBelow } from '../support/paths.js';
import { AnswerText } from './answer-text.js';
import { commandOf, EDIT_KINDS, statedPaths } from './policy/tool-reading.js';
import type { TurnStep } from './turn-contracts.js';

const MAX_TEXT_LENGTH = 4 * 2 ** 20;
const MAX_ENTRIES = 1000;
const MAX_ENTRY_LENGTH = 4096;
const MAX_DENIED_PATHS = 16;

/** How a turn ended, as the agent confirmed it, and a summary of its events. */
export interface TurnResult extends AgentTurnCompletion {
  /** The assistant's messages, with a blank line between them. */
  readonly text: string;
  /** The paths of the edit tools that completed, relative to `cwd` if inside it. It is not a diff of the workspace. */
  readonly reportedEdits: readonly string[];
  /** What the agent asked for and was refused. */
  readonly denials: readonly Denial[];
  readonly warnings: readonly AgentEventPayload<'runtime.warning'>[];
  /** `text` passed 4,194,304 characters, or a list 1,000 entries. The events had everything. */
  readonly truncated: boolean;
  /** From the sending of the prompt to the ending, checks and retries included. 0 if it was never sent. */
  readonly durationMs: number;
  /** The model that the agent's settings named last, if they name one. */
  readonly model?: string;
  /** With `output`, why the last answer did not fit. They may quote the agent. */
  readonly outputIssues?: readonly string[];
  /** With `verify`, how the check ended the last time, and how often it ran. */
  readonly verification?: { readonly exitCode: number; readonly output: string; readonly attempts: number };
  /** With `trackChanges`, what differs on disk, and the same as a patch for `git apply`. */
  readonly changes?: readonly ChangedFile[];
  readonly patch?: string;
  /** The budget that the session has passed. */
  readonly budgetExceeded?: 'toolCalls' | 'tokens' | 'costUsd';
  /** What this turn cost, if the agent's running total tells. */
  readonly cost?: { readonly amount: number; readonly currency: string };
  /** What `usage` covers. Absent if we do not know. */
  readonly usageScope?: 'turn' | 'last_model_call' | 'session';
}

/** What is known of a turn that has no ending, or has none yet. */
export type ResultSoFar = Omit<TurnResult, keyof AgentTurnCompletion>;

/** The result of a prompt with `output`. Only a completed turn has a value, and it always does. */
export type CheckedResult<Output> = TurnResult &
  (
    | { readonly outcome: 'completed'; readonly output: Output }
    | { readonly outcome: Exclude<TurnResult['outcome'], 'completed'>; readonly output?: undefined }
  );

/** Sums up a turn as its events pass, in bounded memory. */
export class TurnSummary implements TurnStep {
  readonly #cwd: string;
  readonly #edits = new Set<string>();
  readonly #denials: Denial[] = [];
  readonly #warnings: TurnResult['warnings'][number][] = [];
  #request: AgentRequest | undefined;
  readonly #reasons = new Map<string, string>();
  readonly #answer = new AnswerText(MAX_TEXT_LENGTH);
  #truncated = false;

  constructor(cwd: string) {
    this.#cwd = cwd;
  }

  observe(event: AgentEvent): void {
    const { type, payload } = event;
    if (type === 'content.delta') this.#answer.observe(event);
    else if (type === 'turn.completed') this.#request = undefined;
    else if (type === 'item.completed') this.#addEdits(payload);
    else if (type === 'runtime.warning') this.#addWarning(payload);
    else if (type === 'request.opened') this.#request = payload.request;
    else if (type === 'request.resolved' && payload.decision === 'denied') this.#addDenial(this.#request);
  }

  /** Takes a preset's reason for denying the open request. */
  readonly noteReason = ({ requestId }: AgentRequest, reason: string): void => {
    if (this.#reasons.size < MAX_ENTRIES) this.#reasons.set(requestId, reason);
  };

  report(): Omit<ResultSoFar, 'durationMs'> {
    return {
      text: this.#answer.text,
      reportedEdits: [...this.#edits].sort(),
      denials: this.#denials,
      warnings: this.#warnings,
      truncated: this.#truncated || this.#answer.isCut,
    };
  }

  #addDenial(request: AgentRequest | undefined): void {
    if (request?.requestKind !== 'approval' || !this.#hasRoom(this.#denials.length)) return;
    const { title, toolCall, earlier = [] } = request.subject;
    const command = toolCall && commandOf(toolCall);
    const paths = [...new Set([...earlier, ...(toolCall ? [toolCall] : [])].flatMap(statedPaths))];
    this.#truncated ||= paths.length > MAX_DENIED_PATHS;
    const reason = this.#reasons.get(request.requestId);
    this.#denials.push({
      title: shortCopy(title),
      toolKind: toolCall?.toolKind ?? 'other',
      ...(reason && { reason }),
      ...(command && { command: shortCopy(command) }),
      ...(paths.length > 0 && { paths: paths.slice(0, MAX_DENIED_PATHS).map((path) => shortCopy(this.#shown(path))) }),
    });
  }

  #shown(path: string): string {
    const absolute = resolve(this.#cwd, path);
    return segmentsBelow(this.#cwd, absolute)?.join('/') ?? absolute;
  }

  #addWarning(warning: AgentEventPayload<'runtime.warning'>): void {
    if (this.#hasRoom(this.#warnings.length)) this.#warnings.push(warning);
    // Only this warning tells an empty turn from a good one, so it is kept even when the list is full.
    else if (warning.code === 'empty_turn') this.#warnings[MAX_ENTRIES - 1] = warning;
  }

  #addEdits(item: AgentItem): void {
    if (item.status !== 'completed') return;
    // A tool's last content need not be its diff, and then only the file change has the path.
    const paths = item.itemKind === 'file_change' ? item.details.changes.map(({ path }) => path) : editedPaths(item);
    for (const path of paths) {
      const shown = this.#shown(path);
      if (shown.length > MAX_ENTRY_LENGTH) this.#truncated = true;
      else if (!this.#edits.has(shown) && this.#hasRoom(this.#edits.size)) this.#edits.add(shown);
    }
  }

  #hasRoom(entries: number): boolean {
    this.#truncated ||= entries >= MAX_ENTRIES;
    return entries < MAX_ENTRIES;
  }
}

function editedPaths({ details }: AgentItem): string[] {
  return details && 'toolKind' in details && EDIT_KINDS.includes(details.toolKind) ? statedPaths(details) : [];
}

/** A plain slice would keep the whole of a huge text alive. */
function shortCopy(text: string): string {
  return Buffer.from(text.slice(0, MAX_ENTRY_LENGTH)).toString();
}

import { resolve } from 'node:path';
import type { AgentEvent } from '../../protocol/events.js';
import type { AgentItem, AgentToolCall } from '../../protocol/items.js';
import type { AgentRequest } from '../../protocol/requests.js';
import type { Warn } from '../../support/codes.js';
import { segmentsBelow } from '../../support/paths.js';
import { quote } from '../../support/text.js';
import type { TurnControl, TurnStep } from '../turn-contracts.js';
import { EDIT_KINDS, statedPaths } from './tool-reading.js';
import type { Workspace } from './workspace.js';

/** Markdown elsewhere in an agent's folder can hold instructions, hooks and permissions. */
const NOTE_FOLDERS = ['plans', 'projects', 'sessions', 'session-state', 'tmp'];

const MAX_REMEMBERED = 1000;

interface Approved {
  /** As absolute paths, a line each. */
  paths: string;
  finished: boolean;
}

interface WatchedAgent {
  readonly home: string;
  /** Set for an agent that is known to ask. If it edits unasked, its asking mode has failed, so the turn is canceled. */
  readonly cancels: boolean;
  /** Set under `'edits'` in the sandbox, which holds the agent to what that preset would approve. */
  readonly mayEditUnasked: boolean;
}

/** Finds edits that the agent completed without an approval. It needs no knowledge of the agent or of its version. */
export class BypassWatch implements TurnStep {
  readonly #workspace: Workspace;
  readonly #warn: Warn;
  readonly #agent: WatchedAgent;
  /** By the agent's ID for the call, oldest first. */
  readonly #approved = new Map<string | undefined, Approved>();
  #request: AgentRequest | undefined;
  #changedFiles: readonly string[] | undefined;

  constructor(workspace: Workspace, warn: Warn, agent: WatchedAgent) {
    this.#workspace = workspace;
    this.#warn = warn;
    this.#agent = agent;
  }

  observe({ type, payload }: AgentEvent, turn: TurnControl): void {
    if (type === 'request.opened') this.#request = payload.request;
    else if (type === 'request.resolved' && payload.decision === 'approved') this.#noteApproval();
    else if (type === 'item.completed') this.#checkItem(payload, turn);
    else if (type === 'turn.completed') this.#endTurn();
  }

  #noteApproval(): void {
    const toolCall = this.#request?.requestKind === 'approval' ? this.#request.subject.toolCall : undefined;
    if (!toolCall) return;
    this.#approved.set(toolCall.toolCallId, { paths: this.#pathsOf(toolCall).join('\n'), finished: false });
    if (this.#approved.size > MAX_REMEMBERED) this.#approved.delete(this.#approved.keys().next().value);
  }

  #checkItem(item: AgentItem, turn: TurnControl): void {
    // A tool's file changes end just before the tool does, and they last even if its diffs were replaced.
    const changedFiles = this.#changedFiles;
    this.#changedFiles = item.itemKind === 'file_change' ? item.details.changes.map(({ path }) => path) : undefined;
    const toolCall = item.details && 'toolKind' in item.details ? item.details : undefined;
    if (!toolCall) return;
    const isEdit = EDIT_KINDS.includes(toolCall.toolKind) || changedFiles !== undefined;
    if (!isEdit || item.status !== 'completed') {
      this.#approved.delete(toolCall.toolCallId);
      return;
    }
    const paths = this.#pathsOf(toolCall, changedFiles);
    if (this.#useApproval(toolCall.toolCallId, paths.join('\n'))) return;
    const isOrdinary = toolCall.toolKind === 'edit' && paths.every((path) => this.#workspace.hasOrdinaryName(path));
    if (!isOrdinary || !this.#agent.mayEditUnasked) this.#report(item, paths, turn);
  }

  #useApproval(toolCallId: string | undefined, paths: string): boolean {
    const own = this.#approved.get(toolCallId);
    // An agent may report one edit twice, or ask under another ID than that of the tool.
    const approval =
      own && (!own.finished || own.paths === paths || paths === '')
        ? own
        : [...this.#approved.values()].find((each) => !each.finished && paths !== '' && each.paths === paths);
    if (!approval) return false;
    approval.finished = true;
    approval.paths = paths || approval.paths;
    return true;
  }

  #report({ title }: AgentItem, paths: readonly string[], turn: TurnControl): void {
    const { protectedNames } = this.#workspace;
    const roots = this.#workspace.roots;
    const inWorkspace = paths.length === 0 || paths.some((path) => roots.some((root) => segmentsBelow(root, path)));
    // Agents keep plans and notes in their own folders under HOME, unasked.
    const isNote = (path: string): boolean => {
      const [own = '', folder = ''] = segmentsBelow(this.#agent.home, path) ?? [];
      return path.endsWith('.md') && protectedNames.includes(own) && NOTE_FOLDERS.includes(folder);
    };
    if (!inWorkspace && paths.every(isNote)) return;

    const cancels = this.#agent.cancels && inWorkspace;
    const target = paths[0] === undefined ? '' : ` on ${quote(paths[0])}`;
    this.#warn(
      'policy_bypassed',
      `The agent completed ${quote(title ?? 'an edit')}${target} without an approval, so the policy did not hold. ` +
        `${cancels ? 'The turn is canceled. ' : ''}Check what changed, and the agent's version and settings.`,
    );
    if (cancels) turn.requestStop();
  }

  /** Only a tool that is still running keeps its approval. */
  #endTurn(): void {
    this.#request = undefined;
    for (const [toolCallId, { finished }] of this.#approved) if (finished) this.#approved.delete(toolCallId);
  }

  #pathsOf(toolCall: AgentToolCall, more: readonly string[] = []): string[] {
    const paths = [...statedPaths(toolCall), ...more].map((path) => resolve(this.#workspace.cwd, path));
    return [...new Set(paths)].sort();
  }
}

import { relative, resolve } from 'node:path';
import type { AgentEvent } from '../../protocol/events.js';
import { type AgentItem, type AgentItemStatus, type AgentToolCall, isFinalStatus } from '../../protocol/items.js';
import type { Warn } from '../../support/codes.js';
import { isRecord } from '../../support/options.js';
import { quote } from '../../support/text.js';
import type { TurnStep } from '../turn-contracts.js';
import { FILE_CLOCK_TICK_MS, isDuring, type KnownWriters, type Period, type Writer } from './known-writers.js';
import { findRecentChanges } from './recent-changes.js';
import { commandOf, EDIT_KINDS, statedPaths } from './tool-reading.js';
import type { Workspace } from './workspace.js';

/** A command may have started this long before its announcement is read. */
const ANNOUNCEMENT_DELAY_MS = 50;
/** Events that are this close were sent together. */
const BURST_MS = 5;
/** On a busy machine OpenCode's reports fall behind, and then arrive close together. Such a call only seems brief. */
const BRIEF_MS = 200;
const BRIEF_CALL_DELAY_MS = 500;
const MAX_COMMANDS = 1000;
const MAX_NAMED = 10;
const READING_KINDS: readonly AgentToolCall['toolKind'][] = ['read', 'search', 'fetch', 'switch_mode'];
/** A lone `&`, or a program that detaches another. */
const DETACHES = /(?<![&>|<])&(?![&>])|\b(nohup|setsid|disown)\b/;
const QUOTED = /'[^']*'|"[^"]*"/g;

interface Call {
  readonly announcedAtMs: number;
  /** The earliest time at which it can have run, if the agent announced it only afterwards. */
  readonly quietSinceMs: number;
  readonly writer: Writer;
  title: string;
  isCommand: boolean;
  mayWrite: boolean;
  status: AgentItemStatus;
  approval: 'unasked' | 'asked' | 'approved';
  runsOn: boolean;
}

interface WatchedAgent {
  readonly home: string;
  /** Set under `'edits'` in the sandbox, which holds the agent to what that preset would approve. */
  readonly mayEditUnasked: boolean;
  readonly hostToolNames: readonly string[];
  readonly writers: KnownWriters;
}

/** Finds files that changed while a command ran without an approval. It reads the disk only after such a command. */
export class CommandWatch implements TurnStep {
  readonly #workspace: Workspace;
  readonly #warn: Warn;
  readonly #agent: WatchedAgent;
  /** The calls that have not ended, by the agent's ID. */
  readonly #calls = new Map<string | undefined, Call>();
  #unasked: (Period & { title: string })[] = [];
  #asking: Call | undefined;
  #sentAtMs: number | undefined;
  #lastEventAt = '';
  #lastEventMs = 0;
  #quietSinceMs = 0;

  constructor(workspace: Workspace, warn: Warn, agent: WatchedAgent) {
    this.#workspace = workspace;
    this.#warn = warn;
    this.#agent = agent;
  }

  onDispatch(): void {
    this.#sentAtMs ??= Date.now();
  }

  observe({ type, payload, occurredAt }: AgentEvent): void {
    // The session's own events are dated when they are read, which can be much later.
    if (type === 'runtime.warning') return;
    if (type === 'request.resolved') {
      if (this.#asking && payload.decision === 'approved') this.#approve(this.#asking);
      return;
    }
    if (occurredAt !== this.#lastEventAt) this.#advanceTo(occurredAt);
    if (type === 'item.started' || type === 'item.updated' || type === 'item.completed') this.#noteItem(payload);
    else if (type === 'request.opened') {
      const subject = payload.request.requestKind === 'approval' ? payload.request.subject : undefined;
      this.#asking = subject?.toolCall && this.#noteCall(subject.toolCall, subject.title);
      if (this.#asking?.approval !== 'unasked') return;
      this.#asking.approval = 'asked';
      this.#asking.writer.fromMs = this.#lastEventMs - FILE_CLOCK_TICK_MS;
    }
  }

  async conclude(): Promise<void> {
    for (const [id, call] of this.#calls) {
      // An approved command can outlive its turn, and end in a later one.
      if (call.approval !== 'approved' || !call.isCommand || call.status !== 'in_progress') this.#end(id, call);
    }
    // What changed before the prompt was sent is not the turn's doing.
    const earliestMs = (this.#sentAtMs ?? 0) + 1;
    const commands = this.#unasked.map((command) => ({ ...command, fromMs: Math.max(command.fromMs, earliestMs) }));
    this.#unasked = [];
    this.#sentAtMs = undefined;
    if (commands.length > 0) await this.#report(commands);
  }

  #advanceTo(occurredAt: string): void {
    const atMs = Date.parse(occurredAt);
    if (atMs - this.#lastEventMs > BURST_MS) this.#quietSinceMs = this.#lastEventMs;
    this.#lastEventAt = occurredAt;
    this.#lastEventMs = atMs;
  }

  #noteItem({ details, title, status }: AgentItem): void {
    if (!details || !('toolKind' in details)) return;
    const call = this.#noteCall(details, title);
    if (status !== 'unknown') call.status = status;
    if (isFinalStatus(status)) this.#end(details.toolCallId, call, this.#lastEventMs);
  }

  #noteCall(toolCall: AgentToolCall, title = ''): Call {
    const { toolCallId, toolKind, serverName } = toolCall;
    const call = this.#calls.get(toolCallId) ?? this.#begin(toolCallId);
    const isEdit = EDIT_KINDS.includes(toolKind);
    const isServed =
      serverName !== undefined ||
      (toolKind === 'other' && this.#agent.hostToolNames.some((name) => title.includes(name)));
    call.title = commandOf(toolCall) ?? title;
    call.isCommand = !isServed && !isEdit && (toolKind === 'execute' || commandOf(toolCall) !== undefined);
    call.runsOn ||= call.isCommand && runsInBackground(toolCall);
    const paths = isEdit ? statedPaths(toolCall).map((path) => resolve(this.#workspace.cwd, path)) : [];
    if (paths.length > 0) call.writer.paths = paths;
    call.mayWrite = call.isCommand || !READING_KINDS.includes(toolKind);
    // The host answers for its own tools, and an edit with no approval gets a warning of its own.
    if (isServed || isEdit) this.#agent.writers.add(call.writer);
    return call;
  }

  #begin(toolCallId: string | undefined): Call {
    const call: Call = {
      announcedAtMs: this.#lastEventMs,
      quietSinceMs: this.#quietSinceMs,
      writer: { fromMs: this.#lastEventMs - ANNOUNCEMENT_DELAY_MS, toMs: Number.POSITIVE_INFINITY, paths: [] },
      title: '',
      isCommand: false,
      mayWrite: false,
      status: 'pending',
      approval: 'unasked',
      runsOn: false,
    };
    this.#calls.set(toolCallId, call);
    return call;
  }

  #approve(call: Call): void {
    call.approval = 'approved';
    if (call.mayWrite) this.#agent.writers.add(call.writer);
  }

  #end(toolCallId: string | undefined, call: Call, atMs = Date.now()): void {
    const { approval, writer } = call;
    this.#calls.delete(toolCallId);
    // Nothing tells when a command in the background stops writing.
    if (approval !== 'approved' || !call.runsOn) writer.toMs = atMs;
    if (approval === 'unasked') writer.fromMs = Math.min(writer.fromMs, earliestStart(call, atMs));
    const ranUnapproved = approval === 'unasked' || (approval === 'asked' && call.status === 'completed');
    if (!call.isCommand || !ranUnapproved || this.#unasked.length >= MAX_COMMANDS) return;
    this.#unasked.push({ title: call.title, fromMs: writer.fromMs, toMs: call.runsOn ? Date.now() : atMs });
  }

  async #report(commands: readonly (Period & { title: string })[]): Promise<void> {
    const { home, writers, mayEditUnasked } = this.#agent;
    const workspace = this.#workspace;
    const commandAt = (timeMs: number) => commands.find((command) => isDuring(command, timeMs));
    const isPermitted = (path: string) =>
      mayEditUnasked && (workspace.roots.includes(path) || workspace.hasOrdinaryName(path));
    const recent = await findRecentChanges(workspace, home, (timeMs) => commandAt(timeMs) !== undefined);
    const changes = recent.filter(
      ({ path, changedAtMs }) => !isPermitted(path) && !writers.explains(path, changedAtMs),
    );
    if (changes.length === 0) return;

    const titles = new Set(changes.map(({ changedAtMs }) => commandAt(changedAtMs)?.title || 'a command'));
    const names = changes.map(({ path, isFolder }) => `${relative(workspace.cwd, path) || '.'}${isFolder ? '/' : ''}`);
    this.#warn(
      'policy_bypassed',
      `The agent ran ${list([...titles])} without an approval, and meanwhile these changed: ${list(names.sort())}. ` +
        "Unless another program wrote them, the policy did not hold. Check them, and the agent's version and settings.",
    );
  }
}

function earliestStart({ announcedAtMs, quietSinceMs }: Call, endedAtMs: number): number {
  const lastedMs = endedAtMs - announcedAtMs;
  if (lastedMs <= BURST_MS) return quietSinceMs;
  return lastedMs <= BRIEF_MS ? Math.max(quietSinceMs, announcedAtMs - BRIEF_CALL_DELAY_MS) : announcedAtMs;
}

function runsInBackground(toolCall: AgentToolCall): boolean {
  const { input } = toolCall;
  const saysSo = ([name, value]: [string, unknown]) =>
    (/background|detach/i.test(name) && value === true) || (name === 'mode' && value === 'async');
  if (isRecord(input) && Object.entries(input).some(saysSo)) return true;
  return DETACHES.test((commandOf(toolCall) ?? '').replace(QUOTED, ''));
}

function list(names: readonly string[]): string {
  const shown = names.slice(0, MAX_NAMED).map((name) => quote(name));
  return shown.join(', ') + (names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : '');
}

import type {
  AgentApprovalRequest,
  AgentEvent,
  PromptOptions,
  Session,
  Turn,
  TurnResult,
} from '../../session/index.js';
import { isAnswerText } from '../../session/index.js';
import { firstUnits } from '../../support/text.js';
import { describeFailure, EXIT } from '../failures.js';
import { failureOfResult } from '../turn-verdict.js';
import { type Journal, MAX_TEXT_LENGTH } from './journal.js';
import type { Ending, Fact } from './records.js';

/** A message is written when it ends, or when the agent has paused for this long. */
const PAUSE_MS = 500;
const MAX_RESULT_LENGTH = 2 ** 20;

/** Writes what happens in a session to its journal. */
export class Recorder implements Disposable {
  readonly journal: Journal;
  /** The session to use. It records its prompts, and what is done to its workspace. */
  readonly session: Session;
  /** The ID for the next prompt, if that is in the journal already. */
  nextPromptId: string | undefined;
  readonly #unsubscribe: () => void;
  #promptId: string | undefined;
  #message: { readonly itemId: string; readonly promptId?: string; text: string; continues?: true } | undefined;
  #pause: NodeJS.Timeout | undefined;

  constructor(journal: Journal, session: Session) {
    this.journal = journal;
    const { binding, workspace } = session;
    journal.add({ type: 'opened', agent: binding.agent, conversationId: binding.conversationId });
    this.#unsubscribe = session.subscribe((event) => this.#hear(event));
    const noting = <Result extends Pick<TurnResult, 'changes'>>(
      action: string,
      result: Result,
      dryRun = false,
    ): Result => {
      if (!dryRun) this.#add({ type: 'workspace', action, changes: result.changes ?? [] });
      return result;
    };
    const recorded: Session['workspace'] = {
      ...workspace,
      undo: async (options) => noting('undo', await workspace.undo(options), options?.dryRun),
      redo: async (options) => noting('redo', await workspace.redo(options), options?.dryRun),
      apply: async (options) => noting('apply', await workspace.apply(options)),
      commit: async (options) => noting('commit', await workspace.commit(options)),
    };
    const prompt = (text: string, options?: PromptOptions): Turn => this.#prompt(session, text, options);
    this.session = Object.create(session, { workspace: { value: recorded }, prompt: { value: prompt } });
  }

  /** Of a delegate, only the approvals are recorded. */
  hearApproval({ type, payload }: AgentEvent, delegate?: string, scope = ''): void {
    if (type === 'request.opened' && payload.request.requestKind === 'approval') {
      const { requestId, subject } = payload.request;
      this.#add({ type: 'approval', requestId: scope + requestId, text: describeSubject(subject), delegate });
    } else if (type === 'request.resolved' || type === 'request.unavailable') {
      const decision = type === 'request.resolved' ? payload.decision : payload.reason;
      this.#add({ type: 'decision', requestId: scope + payload.requestId, decision });
    }
  }

  [Symbol.dispose](): void {
    this.#unsubscribe();
    this.#add({ type: 'closed' });
  }

  #prompt(session: Session, text: string, options: PromptOptions = {}): Turn {
    const promptId = this.nextPromptId ?? crypto.randomUUID();
    const deadlineMs = Date.now() + (options.timeoutMs ?? Number.POSITIVE_INFINITY);
    this.nextPromptId = undefined;
    this.#promptId = promptId;
    const end = (ending: Ending): void => {
      this.#flush();
      this.journal.end(ending);
    };
    let turn: Turn;
    const fail = (error: unknown): never => {
      end(endingOfError(promptId, error));
      throw error;
    };
    try {
      this.journal.addPrompt(promptId, text);
      this.journal.markSent(promptId);
      turn = session.prompt(text, options);
    } catch (error) {
      return fail(error);
    }
    return {
      // Awaiting the result makes the session read ahead of a slow reader, so that is left to the caller.
      get result() {
        return turn.result.then((result) => {
          end(endingOfResult(promptId, result, deadlineMs));
          return result;
        }, fail);
      },
      get soFar() {
        return turn.soFar;
      },
      cancel: () => turn.cancel(),
      steer: async (message) => {
        const isTaken = await turn.steer(message);
        if (isTaken) this.#add({ type: 'steer', text: message });
        return isTaken;
      },
      async *[Symbol.asyncIterator]() {
        try {
          yield* turn;
        } catch (error) {
          fail(error);
        }
      },
    };
  }

  #hear(event: AgentEvent): void {
    const { type, payload } = event;
    if (type === 'runtime.warning') this.#add({ type: 'warning', code: payload.code, text: payload.message });
    else if (type === 'item.completed' && payload.details && 'toolKind' in payload.details) {
      const text = payload.details.commandSummary ?? payload.title ?? payload.details.toolKind;
      this.#add({ type: 'tool', text, status: payload.status });
    } else if (type === 'item.completed') this.#flush();
    else if (isAnswerText(event)) this.#addText(event.payload, event.turnId && this.#promptId);
    else this.hearApproval(event);
  }

  #addText({ itemId, delta }: { itemId: string; delta: string }, promptId: string | undefined): void {
    if (this.#message?.itemId !== itemId || this.#message.promptId !== promptId) {
      this.#flush();
      this.#message = { itemId, promptId, text: '' };
    }
    this.#message.text += delta;
    this.#pause = this.#pause?.refresh() ?? setTimeout(() => this.#flush({ goesOn: true }), PAUSE_MS).unref();
    if (this.#message.text.length >= MAX_TEXT_LENGTH) this.#flush({ goesOn: true });
  }

  #add(fact: Fact): void {
    this.#flush();
    this.journal.add(fact);
  }

  #flush({ goesOn = false } = {}): void {
    const message = this.#message;
    if (!message?.text) return;
    message.text = this.journal.mask(message.text);
    const heldBack = goesOn ? this.journal.secretStartIn(message.text) : 0;
    while (message.text.length > heldBack) {
      const text = firstUnits(message.text.slice(0, message.text.length - heldBack), MAX_TEXT_LENGTH);
      this.journal.add({ type: 'answer', promptId: message.promptId, text, continues: message.continues });
      message.text = message.text.slice(text.length);
      message.continues = true;
    }
  }
}

export function endingOfError(promptId: string, error: unknown): Ending {
  const failure = describeFailure(error);
  const isUnknown = failure.exitCode === EXIT.outcomeUnknown;
  const result = isUnknown ? bounded({ changes: Reflect.get(Object(error), 'changes') }) : undefined;
  return { type: 'ending', promptId, outcome: isUnknown ? 'unknown' : 'not_started', failure, result };
}

function endingOfResult(promptId: string, whole: TurnResult, deadlineMs: number): Ending {
  const { text: _text, patch: _patch, ...result } = whole;
  const error = failureOfResult(whole, deadlineMs - Date.now());
  const failure = error && describeFailure(error);
  return { type: 'ending', promptId, outcome: whole.outcome, failure, result: bounded(result) };
}

/** A result that is too large keeps its figures, and loses its lists. */
function bounded(result: NonNullable<Ending['result']>): Ending['result'] {
  if (JSON.stringify(result).length <= MAX_RESULT_LENGTH) return result;
  const { reason, durationMs, usage, usageScope, cost } = result;
  return { reason, durationMs, usage, usageScope, cost, truncated: true };
}

/** The title may be the model's own words, so the command and the paths follow it. */
function describeSubject({ title, toolCall }: AgentApprovalRequest['subject']): string {
  const paths = toolCall?.locations.map(({ path }) => path) ?? [];
  const input = toolCall?.commandSummary ?? (toolCall?.input && JSON.stringify(toolCall.input));
  return [...new Set([title, input, ...paths])].filter(Boolean).join('\n');
}

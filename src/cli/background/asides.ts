import type { AgentLog } from '../agent-log.js';
import { showDelegates } from '../view/delegates-view.js';
import { screen } from '../view/screen.js';
import { inOwnColours } from '../view/style.js';
import type { Format } from '../view/turn-view.js';
import type { Aside } from './messages.js';

/** Shows here what an owner would have shown if it had a terminal. */
export class Asides {
  readonly #log: AgentLog;
  readonly #delegates: ReturnType<typeof showDelegates>;
  /** The end of a lost agent's stderr. It comes just before the error that it belongs to. */
  agentStderr: string | undefined;

  constructor(log: AgentLog, format: Format, verbose: boolean | undefined) {
    this.#log = log;
    this.#delegates = showDelegates(format, { verbose });
  }

  /** Delegates are shown only with the turn that they work for. */
  show(aside: Aside, showsTurn = true): void {
    if (aside.type === 'note') screen.note(inOwnColours(aside.text));
    else if (aside.type === 'diagnostic') this.#log.onDiagnostic(aside.diagnostic);
    else if (aside.type === 'agent.stderr') this.agentStderr = aside.text;
    else if (!showsTurn) return;
    else if (aside.type === 'delegate.event') this.#delegates.onDelegateEvent?.(aside.progress);
    else this.#delegates.onDelegateStatus?.(aside.task);
  }
}

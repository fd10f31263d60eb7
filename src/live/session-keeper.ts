import type { AgentEvent, Session, SessionBinding, SettingChoices } from '../session/index.js';
import { withSignal } from '../support/deadline.js';
import type { CloseCause } from './entries.js';
import type { Log } from './log.js';

/** These are for those who only listen to a session. Here, the ending of a prompt says the same. */
const ENDING_WARNINGS = ['prompt_not_sent', 'turn_outcome_unknown'];

export interface KeeperSetup {
  readonly log: Log;
  readonly binding: SessionBinding | undefined;
  readonly open: (resume: SessionBinding | undefined, signal: AbortSignal) => Promise<Session>;
  /** The agent was lost while no turn ran. */
  readonly onLoss: (reason: string) => void;
}

/** Holds the session that is open now, and what the next one needs to go on. Its caller opens and closes in turn. */
export class SessionKeeper {
  readonly #setup: KeeperSetup;
  #session: Session | undefined;
  /** Why the session must be closed before another prompt. It stays set if the closing fails. */
  #endCause: CloseCause | undefined;
  #choices: SettingChoices | undefined;
  binding: SessionBinding | undefined;

  constructor(setup: KeeperSetup) {
    this.#setup = setup;
    this.binding = setup.binding;
  }

  get session(): Session | undefined {
    return this.#endCause ? undefined : this.#session;
  }

  /** The signals stop only the opening. A session that has opened outlives them. */
  async open(signals: readonly AbortSignal[]): Promise<Session> {
    await this.closeIfEnded();
    if (this.#session) return this.#session;
    const { log, open } = this.#setup;
    const session = await withSignal({ signals }, (signal) => open(this.binding, signal));
    this.#session = session;
    log.append({ type: 'session.opened', binding: session.binding });
    session.subscribe((event) => this.#hear(event));
    // If the agent refuses them now, the caller is told once, and they do not block every later opening.
    const choices = this.#choices;
    this.#choices = undefined;
    if (choices) await this.configure(session, choices);
    return session;
  }

  async configure(session: Session, choices: SettingChoices): Promise<void> {
    await session.configure(choices);
    // Another model may have other settings.
    const earlier = choices.model === undefined ? this.#choices : undefined;
    this.#choices = { model: choices.model ?? earlier?.model, config: { ...earlier?.config, ...choices.config } };
  }

  markEnded(cause: CloseCause): void {
    if (this.#session) this.#endCause ??= cause;
  }

  async closeIfEnded(): Promise<void> {
    const cause = this.#endCause;
    if (!cause) return;
    await this.#session?.close();
    this.#session = this.#endCause = undefined;
    this.#setup.log.append({ type: 'session.closed', cause });
  }

  #hear(event: AgentEvent): void {
    const warning = event.type === 'runtime.warning' ? event.payload : undefined;
    if (warning?.code === 'session_lost') this.#setup.onLoss(warning.message);
    else if (!warning || !ENDING_WARNINGS.includes(warning.code)) this.#setup.log.append({ type: 'event', event });
  }
}

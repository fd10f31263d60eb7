import type { AgentInfo, Session, SessionSetting } from '../../session/index.js';
import type { AcpDiagnostic } from '../../transport/index.js';
import { canLoginHelp, repeatAgentFlags } from '../agent-choice.js';
import type { AgentFlags } from '../agent-flags.js';
import { AgentLog } from '../agent-log.js';
import { describeFailure, EXIT } from '../failures.js';
import { stopSignal } from '../interrupts.js';
import { screen } from '../view/screen.js';
import { paint, safeLine } from '../view/style.js';

export interface Finding {
  /** `unsupported` is something that the agent says it lacks, and `skipped` something that could not be tried. */
  readonly status: 'ok' | 'failed' | 'unsupported' | 'skipped' | 'tolerated';
  readonly detail: string;
  readonly remedy?: string;
  readonly code?: string;
}

const MARKS = {
  ok: ['green', '✓'],
  failed: ['red', '✗'],
  unsupported: ['yellow', '-'],
  skipped: ['dim', '-'],
  tolerated: ['yellow', '!'],
} as const;

const MAX_ODDITIES = 50;
/** The skipped text itself may hold secrets. An unknown notification is allowed by the standard. */
const SKIPS: Readonly<Record<string, string>> = {
  not_json_rpc: 'wrote text to stdout that is not ACP; it belongs on stderr',
  invalid_update: 'sent an invalid update, which was skipped',
  invalid_field: 'sent an invalid field of a tool call or a plan, which was left out',
  unknown_update: 'sent an update of a kind that the standard does not have',
};

/** What `doctor` has found so far. As text, each finding is printed when it is made. */
export class Report {
  readonly log: AgentLog;
  readonly #flags: AgentFlags;
  readonly #printing: boolean;
  readonly #checks: (Finding & { readonly name: string })[] = [];
  readonly #oddities = new Set<string>();
  agent: AgentInfo | undefined;
  settings: readonly SessionSetting[] | undefined;
  exitCode: number = EXIT.ok;

  constructor(flags: AgentFlags, printing: boolean) {
    this.log = new AgentLog(flags);
    this.#flags = flags;
    this.#printing = printing;
  }

  readonly onDiagnostic = (diagnostic: AcpDiagnostic): void => {
    this.log.onDiagnostic(diagnostic);
    if (this.#oddities.size >= MAX_ODDITIES) return;
    if (diagnostic.kind === 'tolerated') this.#oddities.add(diagnostic.text);
    else if (diagnostic.kind === 'skipped' && SKIPS[diagnostic.reason])
      this.#oddities.add(`The agent ${SKIPS[diagnostic.reason]}.`);
  };

  /** Lists where the agent departs from the standard, for its author. */
  addOddities(): void {
    for (const detail of this.#oddities) this.add('protocol', { status: 'tolerated', detail });
  }

  add(name: string, finding: Finding): void {
    const { status, detail, remedy } = finding;
    this.#checks.push({ name, ...finding });
    if (status === 'failed') this.exitCode ||= EXIT.failed;
    if (!this.#printing) return;
    const [style, mark] = MARKS[status];
    screen.print(`${paint(style, mark, process.stdout)} ${name.padEnd(15)}${safeLine(detail)}\n`);
    if (remedy) screen.print(`${''.padEnd(17)}${safeLine(remedy)}\n`);
  }

  /** Runs a step, and records a failure as a finding instead of throwing. Returns `undefined` if it failed. */
  async attempt<Result>(name: string, remedy: string, step: () => Promise<Result>): Promise<Result | undefined> {
    screen.status(`Checking: ${name}`);
    try {
      const result = await step();
      stopSignal.throwIfAborted();
      return result;
    } catch (error) {
      stopSignal.throwIfAborted();
      const { exitCode, code, message } = describeFailure(error);
      if (exitCode === EXIT.usage) throw error;
      this.exitCode ||= exitCode === EXIT.signInNeeded || exitCode === EXIT.agentNotFound ? exitCode : EXIT.failed;
      this.add(name, {
        status: 'failed',
        detail: message,
        code,
        remedy: exitCode === EXIT.signInNeeded ? this.#signInRemedy() : remedy,
      });
      this.log.showAgentsWords(error);
      return undefined;
    } finally {
      screen.status(undefined);
    }
  }

  #signInRemedy(): string {
    if (!canLoginHelp(this.#flags))
      return 'Check that it works without the sandbox, then let in what the sandbox withheld.';
    const ids = this.agent?.signInMethods.filter(({ type }) => type === 'agent').map(({ id }) => id) ?? [];
    if (this.agent?.signInMethods.length === 0)
      return 'The agent lists no way to sign in through ACP. Sign in with its own program, or set its API key.';
    const ifSignedIn =
      ids.length > 0 ? ` (if you are signed in, add --sign-in-method with one of: ${ids.join(', ')})` : '';
    return `Run: acp-host login ${repeatAgentFlags(this.#flags)}${ifSignedIn}`;
  }

  async close(session: Session): Promise<void> {
    await this.attempt('shutdown', 'End the process that the message names.', () => session.close());
  }

  /** Closing succeeds only once the whole process tree is seen to be gone. */
  addShutdown(): void {
    if (!this.#checks.some(({ name }) => name === 'shutdown'))
      this.add('shutdown', {
        status: 'ok',
        detail: this.#flags.url === undefined ? 'no process is left' : 'the connection is closed',
      });
  }

  toJSON(): object {
    return { ok: this.exitCode === EXIT.ok, agent: this.agent, settings: this.settings, checks: this.#checks };
  }
}

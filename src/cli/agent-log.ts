import { AgentProcessError, messageOf } from '../support/errors.js';
import type { AcpDiagnostic } from '../transport/index.js';
import { type AgentFlags, repeatAgentFlags } from './agent-choice.js';
import { CommandError, EXIT, type Failure, showFailure } from './failures.js';
import { screen } from './view/screen.js';
import { paint, safeLine, safeOutput, warning, withGutter } from './view/style.js';

const MAX_SHOWN_LENGTH = 2000;
const STDERR_LINES = 20;

/** Takes the agent's untrusted detail to the person and to a recording, and nowhere else. */
export class AgentLog {
  readonly #flags: AgentFlags & { readonly verbose?: boolean };
  #record: ((diagnostic: AcpDiagnostic) => void) | undefined;
  #lastError: string | undefined;

  constructor(flags: AgentFlags & { readonly verbose?: boolean }) {
    this.#flags = flags;
  }

  readonly onDiagnostic = (diagnostic: AcpDiagnostic): void => {
    this.#record?.(diagnostic);
    if (diagnostic.kind === 'remote_error') this.#lastError = diagnostic.text.slice(0, MAX_SHOWN_LENGTH);
    // Nothing can slow these down, so they give way when the reader is behind.
    if (!this.#flags.verbose || diagnostic.kind === 'frame' || screen.isBackedUp) return;
    const lines = safeOutput(diagnostic.text).trimEnd().split('\n');
    screen.note(lines.map((line) => paint('dim', `${diagnostic.kind}: ${line}`)).join('\n'));
  };

  explain(error: unknown): Failure {
    const failure = showFailure(error);
    if (failure.exitCode !== EXIT.closedPipe) this.showAgentsWords(error);
    if (failure.exitCode === EXIT.signInNeeded)
      screen.note(`To sign in: acp-host login ${repeatAgentFlags(this.#flags)}`);
    return failure;
  }

  /** They are often the most useful part, and may hold secrets, so no message or JSON has them. */
  showAgentsWords(error: unknown): void {
    if (this.#lastError) screen.note(`The agent said: ${safeLine(this.#lastError)}`);
    this.#lastError = undefined;
    const stderr = error instanceof AgentProcessError ? safeOutput(error.stderr ?? '').trim() : '';
    if (stderr)
      screen.note(`The end of the agent's stderr:\n${withGutter(stderr.split('\n').slice(-STDERR_LINES).join('\n'))}`);
  }

  async record(file: string | undefined): Promise<AsyncDisposable | undefined> {
    if (file === undefined) return undefined;
    const { createRecorder } = await import('../testing/index.js');
    try {
      const { onDiagnostic, close } = createRecorder(file);
      this.#record = onDiagnostic;
      return { [Symbol.asyncDispose]: () => close().catch((error: unknown) => screen.note(warning(messageOf(error)))) };
    } catch (error) {
      throw new CommandError('recording_failed', messageOf(error));
    }
  }
}

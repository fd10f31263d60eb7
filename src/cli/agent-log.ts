import { messageOf } from '../support/errors.js';
import { maskSecrets } from '../support/mask-secrets.js';
import { shorten } from '../support/text.js';
import type { AcpDiagnostic } from '../transport/index.js';
import { canLoginHelp, repeatAgentFlags } from './agent-choice.js';
import type { AgentFlags } from './agent-flags.js';
import { CommandError, EXIT, type Failure, showFailure } from './failures.js';
import { screen } from './view/screen.js';
import { paint, safeLine, safeOutput, warning, withGutter } from './view/style.js';

const MAX_SHOWN_LENGTH = 2000;
const STDERR_LINES = 20;

/** Passes the agent's diagnostics to stderr and to a recording. They are untrusted, so they go nowhere else. */
export class AgentLog {
  readonly #flags: AgentFlags & { readonly verbose?: boolean };
  readonly #passOn: ((diagnostic: AcpDiagnostic) => void) | undefined;
  #record: ((diagnostic: AcpDiagnostic) => void) | undefined;
  #lastError: string | undefined;
  #secrets: readonly string[] = [];

  /** `passOn` gets what `--verbose` would show, for a process that has no terminal. */
  constructor(flags: AgentFlags & { readonly verbose?: boolean }, passOn?: (diagnostic: AcpDiagnostic) => void) {
    this.#flags = flags;
    this.#passOn = passOn;
  }

  readonly onDiagnostic = (diagnostic: AcpDiagnostic): void => {
    this.#record?.(diagnostic);
    if (diagnostic.kind === 'remote_error') this.#lastError = shorten(this.masked(diagnostic.text), MAX_SHOWN_LENGTH);
    if (diagnostic.kind === 'sandbox' || diagnostic.kind === 'remote_cleanup') {
      screen.note(warning(diagnostic.text));
      return;
    }
    if (diagnostic.kind !== 'frame') this.#passOn?.({ ...diagnostic, text: this.masked(diagnostic.text) });
    // Diagnostics have no back-pressure, so they are dropped while our own output is backed up.
    if (!this.#flags.verbose || diagnostic.kind === 'frame' || screen.isBackedUp) return;
    const lines = safeOutput(diagnostic.text).trimEnd().split('\n');
    screen.note(lines.map((line) => paint('dim', `${diagnostic.kind}: ${line}`)).join('\n'));
  };

  explain(error: unknown): Failure {
    const failure = showFailure(error);
    if (failure.exitCode !== EXIT.closedPipe) this.showAgentsWords(error);
    if (failure.exitCode === EXIT.signInNeeded && canLoginHelp(this.#flags))
      screen.note(`To sign in: acp-host login ${repeatAgentFlags(this.#flags)}`);
    return failure;
  }

  /** Prints the agent's own error text and stderr, with the secrets that we know masked. */
  showAgentsWords(error: unknown): void {
    const said = (error instanceof Error && 'detail' in error && error.detail) || this.#lastError;
    if (said) screen.note(`The agent said: ${safeLine(String(said))}`);
    this.#lastError = undefined;
    const stderr = safeOutput(this.masked(Reflect.get(Object(error), 'stderr') ?? '')).trim();
    if (stderr)
      screen.note(`The end of the agent's stderr:\n${withGutter(stderr.split('\n').slice(-STDERR_LINES).join('\n'))}`);
  }

  masked(text: string): string {
    return maskSecrets(text, [process.env, this.#secrets]);
  }

  /** The agent may quote one of `secrets`, in an error or a command's output. The long ones are masked there. */
  async record(file: string | undefined, secrets: readonly string[]): Promise<AsyncDisposable | undefined> {
    this.#secrets = secrets;
    if (file === undefined) return undefined;
    const { createRecorder } = await import('../testing/index.js');
    try {
      const { onDiagnostic, close } = createRecorder(file);
      this.#record = (diagnostic) => onDiagnostic({ ...diagnostic, text: maskSecrets(diagnostic.text, secrets) });
      return { [Symbol.asyncDispose]: () => close().catch((error: unknown) => screen.note(warning(messageOf(error)))) };
    } catch (error) {
      throw new CommandError('recording_failed', messageOf(error));
    }
  }
}

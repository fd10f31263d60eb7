import type { Command } from 'commander';
import type { PromptOptions, TurnResult } from '../session/index.js';
import { usageError } from './failures.js';
import { notBlank, wholeNumberFrom } from './flag-values.js';
import { screen } from './view/screen.js';
import { briefLine, paint, safeOutput, withGutter } from './view/style.js';
import type { Format } from './view/turn-view.js';

const SHOWN_LINES = 40;

export interface VerifyFlags {
  readonly verify?: string;
  readonly verifyRetries?: number;
  readonly verbose?: boolean;
}

export function addVerifyFlags(command: Command): Command {
  return command
    .option('--verify <line>', 'check the work with this shell line; if it fails, the agent tries again', notBlank)
    .option('--verify-retries <count>', 'how often it may try again (default: 2)', wholeNumberFrom(0));
}

export function verificationOf({
  verify,
  verifyRetries,
}: VerifyFlags): Pick<PromptOptions, 'verify' | 'verifyRetries'> {
  if (verify === undefined && verifyRetries !== undefined)
    throw usageError('--verify-retries goes only with --verify.');
  return { verify, verifyRetries };
}

/** Says how the latest check ended. A failure is shown in every format, with the end of its output. */
export function showVerification(
  { verification }: Pick<TurnResult, 'verification'>,
  { verbose }: VerifyFlags,
  format: Format,
): void {
  if (!verification) return;
  const { exitCode, output, attempts } = verification;
  if (exitCode === 0) {
    if (format === 'text') screen.note(`${paint('green', 'The check passed')} on try ${attempts}.`);
    return;
  }
  screen.note(`${paint('red', 'The check failed')} on try ${attempts}, with exit code ${exitCode}.`);
  const text = safeOutput(output).trimEnd();
  const lines = text.split('\n');
  if (!verbose && lines.length > SHOWN_LINES) screen.note(paint('dim', '… --verbose shows the earlier lines'));
  if (text !== '') screen.note(withGutter(verbose ? text : lines.slice(-SHOWN_LINES).map(briefOutputLine).join('\n')));
}

function briefOutputLine(line: string): string {
  return briefLine(line.replaceAll('\t', '  '));
}

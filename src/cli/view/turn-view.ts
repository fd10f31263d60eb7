import type { AgentEvent, Turn, TurnResult } from '../../session/index.js';
import { stopSignal } from '../interrupts.js';
import { AnswerView } from './answer-view.js';
import { type ProgressOptions, ProgressView } from './progress-view.js';
import { screen } from './screen.js';
import { jsonLine, warning } from './style.js';

export type Format = 'text' | 'json' | 'quiet';

/** A person must see these in every format, even if a program reads stdout. */
const SAFETY_WARNINGS = [
  ...['policy_bypassed', 'policy_may_not_hold', 'policy_failed', 'commands_run_unasked', 'asking_mode_restored'],
  ...['sandbox_settings_planted', 'sandbox_search_incomplete', 'sandbox_path_not_hidden', 'sandbox_git_differs'],
  ...['sandbox_sign_in_not_saved', 'links_unresolved', 'remote_settings_unread', 'process_guardian_unavailable'],
];

interface TurnViewOptions extends ProgressOptions {
  readonly onEvent?: (event: AgentEvent) => void;
  /** The agent's messages are then only progress. */
  readonly stdoutIsTaken?: boolean;
  /** Shows the agent's messages in place of the plain view. */
  readonly answer?: Pick<AnswerView, 'show' | 'end'>;
}

/** Shows a turn as it runs, no faster than the output is read. */
export async function showTurn(turn: Turn, format: Format, options: TurnViewOptions): Promise<TurnResult> {
  const answer =
    options.answer ??
    (options.stdoutIsTaken && format !== 'text' ? undefined : new AnswerView({ aside: options.stdoutIsTaken }));
  const progress = format === 'text' ? new ProgressView(options) : undefined;
  try {
    for await (const event of turn) {
      options.onEvent?.(event);
      if (format === 'json') screen.print(jsonLine(event));
      else answer?.show(event);
      if (progress) progress.show(event);
      else if (event.type === 'runtime.warning' && SAFETY_WARNINGS.includes(event.payload.code))
        screen.note(warning(event.payload.message));
      screen.status(progress?.activity);
      if (screen.isBackedUp) await screen.catchUp(stopSignal);
    }
  } finally {
    answer?.end();
    screen.status(undefined);
  }
  const result = await turn.result;
  progress?.showUsage(result);
  return result;
}

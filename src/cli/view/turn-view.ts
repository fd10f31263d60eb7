import type { AgentEvent, Turn, TurnResult } from '../../session/index.js';
import { stopSignal } from '../interrupts.js';
import { AnswerView } from './answer-view.js';
import { type ProgressOptions, ProgressView } from './progress-view.js';
import { screen } from './screen.js';
import { jsonLine } from './style.js';

export type Format = 'text' | 'json' | 'quiet';

interface TurnViewOptions extends ProgressOptions {
  /** The agent's messages are then only progress. */
  readonly stdoutIsTaken?: boolean;
  /** Shows the agent's messages in place of the plain view. */
  readonly answer?: Pick<AnswerView, 'show' | 'end'>;
  readonly onEvent?: (event: AgentEvent) => void;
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
      progress?.show(event);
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

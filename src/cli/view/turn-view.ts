import type { Turn, TurnResult } from '../../session/index.js';
import { stopSignal } from '../interrupts.js';
import { AnswerView } from './answer-view.js';
import { type ProgressOptions, ProgressView } from './progress-view.js';
import { screen } from './screen.js';
import { jsonLine } from './style.js';

export type Format = 'text' | 'json' | 'quiet';

/** Shows a turn as it runs, no faster than the output is read. */
export async function showTurn(turn: Turn, format: Format, options: ProgressOptions): Promise<TurnResult> {
  const answer = new AnswerView();
  const progress = format === 'text' ? new ProgressView(options) : undefined;
  try {
    for await (const event of turn) {
      if (format === 'json') screen.print(jsonLine(event));
      else answer.show(event);
      progress?.show(event);
      screen.status(progress?.activity);
      if (screen.isBackedUp) await screen.catchUp(stopSignal);
    }
  } finally {
    answer.end();
    screen.status(undefined);
  }
  const result = await turn.result;
  progress?.showUsage(result);
  return result;
}

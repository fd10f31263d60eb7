import type { OpenSessionOptions } from '../../session/index.js';
import { shorten } from '../../support/text.js';
import { type ProgressOptions, ProgressView } from './progress-view.js';
import { screen } from './screen.js';
import { jsonLine, paint, safeLine } from './style.js';
import { prefixOf } from './tool-view.js';
import type { Format } from './turn-view.js';

type Listeners = Pick<OpenSessionOptions, 'onDelegateEvent' | 'onDelegateStatus'>;

const MAX_SHOWN_PROMPT = 100;

/** Shows what delegates do. Their events have no back-pressure, so they are dropped while output is backed up. */
export function showDelegates(format: Format, options: ProgressOptions): Listeners {
  if (format === 'quiet') return {};
  const { onDelegateEvent, onDelegateStatus } = format === 'json' ? asJson : asText(options);
  let dropped = 0;
  return {
    onDelegateEvent(progress) {
      if (screen.isBackedUp) dropped++;
      else onDelegateEvent(progress);
    },
    onDelegateStatus(task) {
      if (dropped > 0)
        screen.note(`${dropped} events of delegates were not shown, because the output was not read in time.`);
      dropped = 0;
      onDelegateStatus(task);
    },
  };
}

const asJson: Required<Listeners> = {
  onDelegateEvent: ({ task: { taskId, targetId }, event }) =>
    screen.print(jsonLine({ type: 'delegate.event', taskId, targetId, event })),
  onDelegateStatus: (task) => screen.print(jsonLine({ type: 'delegate.status', ...task })),
};

function asText(options: ProgressOptions): Required<Listeners> {
  const views = new Map<string, ProgressView>();
  return {
    onDelegateEvent: ({ task, event }) => views.get(task.runId)?.show(event),
    onDelegateStatus({ runId, targetId, prompt, result }) {
      const prefix = prefixOf(targetId);
      if (result) {
        views.delete(runId);
        screen.note(
          `${paint('cyan', prefix)}${result.outcome}${result.error ? `: ${safeLine(result.error.message)}` : ''}`,
        );
      } else if (!views.has(runId)) {
        views.set(runId, new ProgressView({ ...options, prefix }));
        screen.note(`${paint('cyan', prefix)}got a task: ${safeLine(shorten(prompt, MAX_SHOWN_PROMPT))}`);
      }
    },
  };
}

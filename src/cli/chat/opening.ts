import type { Session } from '../../session/index.js';
import { screen } from '../view/screen.js';
import { describePlace, paint, safeLine } from '../view/style.js';
import { formatTranscript } from '../view/transcript-view.js';

const SHOWN_ENTRIES = 6;
const SHOWN_LINES = 40;

/** Says who is there, and shows the end of an earlier conversation. */
export function showOpening({ agent, binding, transcript }: Session): void {
  const name = safeLine([agent.name, agent.version].filter(Boolean).join(' '));
  screen.note(`${paint('bold', name)} in ${safeLine(describePlace(binding))}`);
  screen.note(paint('dim', '/help lists commands. Ctrl-C cancels a turn, then exits.\n'));
  if (!transcript?.entries.length) return;
  const lines = formatTranscript(transcript, {
    stream: process.stderr,
    agentName: agent.name,
    last: SHOWN_ENTRIES,
  }).split('\n');
  if (lines.length > SHOWN_LINES) screen.note(paint('dim', '… earlier lines are not shown'));
  screen.note(lines.slice(-SHOWN_LINES).join('\n'));
}

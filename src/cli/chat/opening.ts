import { shorten } from '../../support/text.js';
import type { CommandSession } from '../command-session.js';
import { screen } from '../view/screen.js';
import { describePlace, paint, safeLine } from '../view/style.js';
import { formatTranscript } from '../view/transcript-view.js';

const SHOWN_ENTRIES = 6;
const SHOWN_LINES = 40;
const MAX_NAME_LENGTH = 60;

/** Says who is there, and shows the end of an earlier conversation. */
export function showOpening({ agent, binding, transcript, owner }: CommandSession): void {
  screen.note(`${paint('bold', safeLine(agentLabel(agent)))} in ${safeLine(describePlace(binding))}`);
  const keys = owner
    ? 'Ctrl-C cancels a turn. Ctrl-D leaves, and the session goes on.'
    : 'Ctrl-C cancels a turn, then exits.';
  screen.note(paint('dim', `/help lists commands. ${keys}\n`));
  if (!transcript?.entries.length) return;
  const lines = formatTranscript(transcript, {
    stream: process.stderr,
    agentName: nameOf(agent),
    last: SHOWN_ENTRIES,
  }).split('\n');
  if (lines.length > SHOWN_LINES) screen.note(paint('dim', '… earlier lines are not shown'));
  screen.note(lines.slice(-SHOWN_LINES).join('\n'));
}

export function agentLabel(agent: CommandSession['agent']): string {
  return [nameOf(agent), agent.version].filter(Boolean).join(' ');
}

/** With `--command`, our name for the agent is only that of its program, or of the agent that it is like. */
function nameOf({ name, reportedName }: CommandSession['agent']): string {
  return reportedName ? shorten(reportedName, MAX_NAME_LENGTH) : name;
}

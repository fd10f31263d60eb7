import { shorten } from '../../support/text.js';
import type { CommandSession } from '../command-session.js';
import { usageError } from '../failures.js';
import { parseSetting } from '../session-flags.js';
import { screen } from '../view/screen.js';
import { formatTable, safeLine } from '../view/style.js';
import { applyFromChat } from './copy-commands.js';
import type { TurnChanges } from './turn-changes.js';

const OWN_COMMANDS = [
  ['/help', 'list the commands'],
  ['/diff', 'show what really changed on disk'],
  ['/undo', "take back the latest turn's changes"],
  ['/redo', 'bring back what /undo took'],
  ['/apply', 'merge the changes of a private copy into your folder'],
  ['/discard', 'delete the private copy, and leave'],
  ['/settings', "list the agent's settings"],
  ['/set', 'change one, as in /set model=NAME'],
  ['/exit', 'leave, as Ctrl-D does'],
];

/** Runs one of the chat's own slash commands. Returns false for any other line, which goes to the agent. */
export async function runOwnCommand(line: string, session: CommandSession, changes: TurnChanges): Promise<boolean> {
  if (line === '/help') screen.note(formatTable(await listCommands(session)));
  else if (line === '/diff') await changes.show();
  else if (line === '/undo') await changes.move('undo');
  else if (line === '/redo') await changes.move('redo');
  else if (/^\/apply( |$)/.test(line)) await applyFromChat(line, session);
  else if (line === '/settings' || line === '/set') screen.note(formatTable(await listSettings(session)));
  else if (/^\/set \S.*=/.test(line)) {
    await session.configure({ config: parseSetting(line.slice('/set '.length)) });
    screen.note(formatTable(await listSettings(session)));
  } else if (line.startsWith('/set ')) throw usageError('Type /set key=value. /settings lists the keys.');
  else return false;
  return true;
}

export async function listCommands(session: CommandSession): Promise<string[][]> {
  const offered = (await session.listCommands()).map(({ name, summary = '' }) => [
    `/${safeLine(name)}`,
    shorten(summary, 100),
  ]);
  return [...OWN_COMMANDS, ...offered];
}

async function listSettings(session: CommandSession): Promise<string[][]> {
  const rows = (await session.listSettings()).map(({ name, value, choices }) => [
    name,
    String(value),
    typeof value === 'boolean' ? 'true, false' : choices.map((choice) => choice.name).join(', '),
  ]);
  return [['SETTING', 'VALUE', 'CHOICES'], ...rows];
}

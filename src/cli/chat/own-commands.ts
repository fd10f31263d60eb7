import { shorten } from '../../support/text.js';
import type { CommandSession } from '../command-session.js';
import { usageError } from '../failures.js';
import { parseSetting } from '../session-flags.js';
import { COMMAND, promptFor } from '../slash-commands.js';
import { screen } from '../view/screen.js';
import { safeLine } from '../view/style.js';
import { applyFromChat, confirmDiscard } from './copy-commands.js';
import { wrap } from './markdown.js';
import { POLICY_USAGE, parsePolicy } from './policy.js';
import type { ChatState, Opened } from './state.js';
import { listPolicy, listStatus } from './status.js';

const MAX_COLUMN_WIDTH = 24;
const MIN_LAST_WIDTH = 20;

interface OwnCommand {
  readonly summary: string;
  readonly takesWords?: boolean;
  run(opened: Opened, state: ChatState, words: string): Promise<void> | void;
}

const OWN_COMMANDS: Readonly<Record<string, OwnCommand>> = {
  '/help': { summary: 'list the commands', run: async ({ session }) => showRows(await listCommands(session)) },
  '/status': {
    summary: 'show the agent, model, policy, sandbox, workspace and usage',
    run: async ({ session }, state) => showRows(await listStatus(session, state)),
  },
  '/permissions': {
    summary: 'show the policy, or change it, as in /permissions edits --ask',
    takesWords: true,
    run: (opened, state, words) =>
      words
        ? state.changePolicy(parsePolicy(words), opened)
        : showRows([...listPolicy(opened.session, state), ['To change', POLICY_USAGE]]),
  },
  '/diff': { summary: 'show what really changed on disk', run: ({ changes }) => changes.show() },
  '/undo': { summary: "take back the latest turn's changes", run: ({ changes }) => changes.move('undo') },
  '/redo': { summary: 'bring back what /undo took', run: ({ changes }) => changes.move('redo') },
  '/apply': {
    summary: 'merge the changes of a private copy into your folder',
    takesWords: true,
    run: ({ session }, _state, words) => applyFromChat(words, session),
  },
  '/discard': {
    summary: 'delete the private copy, and leave',
    async run({ session }, state) {
      state.discardsCopy = await confirmDiscard(session);
    },
  },
  '/settings': { summary: "list the agent's settings", run: ({ session }) => showSettings(session) },
  '/set': {
    summary: 'change one, as in /set model=NAME',
    takesWords: true,
    async run({ session }, state, words) {
      if (words && !/^\S.*=/.test(words)) throw usageError('Type /set key=value. /settings lists the keys.');
      if (words) {
        const config = parseSetting(words);
        await session.configure({ config });
        state.keepSettings(config, await session.listSettings());
      }
      await showSettings(session);
    },
  },
  // The chat's loop ends at this line, so it never runs.
  '/exit': { summary: 'leave, as Ctrl-D does', run() {} },
};

/** Runs a line that is one of the chat's own commands. Otherwise it returns the text to send to the agent. */
export async function runOwnCommand(line: string, opened: Opened, state: ChatState): Promise<string | undefined> {
  const [, name = '', words = ''] = COMMAND.exec(line) ?? [];
  const own = OWN_COMMANDS[name];
  if (!own) return promptFor(line, opened.session, { listedBy: '/help' });
  if (words && !own.takesWords) throw usageError(`Type ${name} alone. Nothing was done.`);
  await own.run(opened, state, words);
  return undefined;
}

/** An agent's command that has the name of one of ours is reached with a second slash. */
export async function listCommands(session: CommandSession): Promise<string[][]> {
  const offered = (await session.listCommands()).map(({ name, summary = '' }) => [
    `${OWN_COMMANDS[`/${name}`] ? '//' : '/'}${safeLine(name)}`,
    shorten(summary, 100),
  ]);
  return [...Object.entries(OWN_COMMANDS).map(([name, { summary }]) => [name, summary]), ...offered];
}

async function showSettings(session: CommandSession): Promise<void> {
  const rows = (await session.listSettings()).map(({ name, value, choices }) => [
    name,
    String(value),
    typeof value === 'boolean' ? 'true, false' : choices.map((choice) => choice.name).join(', '),
  ]);
  showRows([['SETTING', 'VALUE', 'CHOICES'], ...rows]);
}

/** A table whose last column wraps between words. After a cell that is too wide, it begins on the next line. */
function showRows(rows: readonly (readonly string[])[]): void {
  const cells = rows.map((row) => row.map(safeLine));
  const widths = (cells[0] ?? []).slice(0, -1).map((_, column) => {
    const lengths = cells.map((row) => row[column]?.length ?? 0).filter((length) => length <= MAX_COLUMN_WIDTH);
    return lengths.reduce((most, length) => Math.max(most, length), 0);
  });
  const margin = ' '.repeat(widths.reduce((sum, width) => sum + width + 2, 0));
  const room = Math.max(MIN_LAST_WIDTH, (process.stderr.columns || 80) - 1 - margin.length);
  const lines = cells.map((row) => {
    const start = widths.map((width, column) => `${row[column]?.padEnd(width)}  `).join('');
    const rest = `${start.length > margin.length ? '\n' : ''}${wrap(row.at(-1) ?? '', room)}`;
    return (start + rest.replaceAll('\n', `\n${margin}`)).trimEnd();
  });
  screen.note(`${lines.join('\n')}\n`);
}

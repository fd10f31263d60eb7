import type { Command } from 'commander';
import { isSameAgent } from '../../agents/agent-names.js';
import { messageOf } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { findDefaultFiles } from '../defaults/files.js';
import { resolveDefaults } from '../defaults/resolve.js';
import { CommandError, EXIT } from '../failures.js';
import { listFormatOption } from '../flag-values.js';
import { deleteNamedSession, listNamedSessions, placeOf } from '../named-sessions.js';
import { assertOneAgent } from '../recalled-sessions.js';
import type { PlaceFlags } from '../remote-flags.js';
import { screen } from '../view/screen.js';
import { describePlace, formatTable, jsonLine, safeLine, warning } from '../view/style.js';

export function addSessionsCommand(program: Command): void {
  const sessions = program.command('sessions').description('list or delete the sessions that --session has named');
  sessions
    .command('list')
    .description('list named sessions, of every folder')
    .addOption(listFormatOption())
    .action(list);
  sessions
    .command('delete')
    .description("forget a name; the agent's own history stays")
    .argument('<name>')
    .option('-a, --agent <name>', 'the agent, as "sessions list" shows it, if several have that name')
    .option('--cwd <folder>', "the session's folder (default: the current one)")
    .option('--ssh <destination>', 'the machine, for a session that was started with --ssh')
    .option('--url <url>', 'the URL, for a session that was started with --url')
    .option('--no-defaults', 'skip the folder and the machine in your config file')
    .action(remove);
}

async function list({ format }: { format: string }): Promise<void> {
  const rows = (await listNamedSessions(showBroken)).map(({ name, updatedAt, binding }) => ({
    name,
    updatedAt,
    binding,
  }));
  if (format === 'json') screen.print(rows.map(jsonLine).join(''));
  else if (rows.length === 0) screen.note('There are no named sessions. Start one with: acp-host run --session NAME');
  else {
    const cells = rows.map(({ name, updatedAt, binding }) => [
      name,
      binding.agent,
      updatedAt.replace(/\.\d+/, ''),
      describePlace(binding),
    ]);
    screen.print(formatTable([['NAME', 'AGENT', 'LAST USED', 'FOLDER'], ...cells]));
  }
}

async function remove(name: string, { agent, ...flags }: PlaceFlags & { agent?: string }): Promise<void> {
  const { cwd, ssh, url }: PlaceFlags = (await resolveDefaults(flags, findDefaultFiles(flags))).values;
  const place = await placeOf({ cwd, ssh, url });
  const matches = (await listNamedSessions(showBroken)).filter(
    ({ binding, ...record }) =>
      record.name.normalize() === name.normalize() &&
      binding.cwd === place.cwd &&
      binding.location === place.location &&
      isSameAgent(agent ?? binding.agent, binding.agent),
  );
  if (matches.length === 0) {
    const message = `There is no session ${quote(name)} in ${describePlace(place)}. "acp-host sessions list" shows each one's agent and folder.`;
    throw new CommandError('session_not_found', message, EXIT.failed);
  }
  assertOneAgent(name, matches, '--agent');
  for (const record of matches) await deleteNamedSession(record);
  screen.note(`Deleted the session ${safeLine(name)}.`);
}

function showBroken(error: unknown): void {
  screen.note(warning(messageOf(error)));
}

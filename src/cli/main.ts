#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { VERSION } from '../support/version.js';
import { keepCompiledCode } from './compile-cache.js';
import { addDefaults } from './defaults/hook.js';
import { EXIT, showFailure } from './failures.js';
import { groupHelp } from './help-groups.js';
import { watchInterrupts } from './interrupts.js';

/** Loading is most of a command's start-up, so only the one that is named is loaded. */
const COMMANDS = new Map<string | undefined, () => Promise<(program: Command) => void>>([
  ['run', async () => (await import('./commands/run.js')).addRunCommand],
  ['chat', async () => (await import('./commands/chat.js')).addChatCommand],
  ['serve', async () => (await import('./commands/serve.js')).addServeCommand],
  ['compare', async () => (await import('./commands/compare.js')).addCompareCommand],
  ['login', async () => (await import('./commands/login.js')).addLoginCommand],
  ['doctor', async () => (await import('./commands/doctor.js')).addDoctorCommand],
  ['sessions', async () => (await import('./commands/sessions.js')).addSessionsCommand],
  ['workspaces', async () => (await import('./commands/workspaces.js')).addWorkspacesCommand],
  ['history', async () => (await import('./commands/history.js')).addHistoryCommand],
  ['agents', async () => (await import('./commands/agents.js')).addAgentsCommand],
  ['prune', async () => (await import('./commands/prune.js')).addPruneCommand],
  ['config', async () => (await import('./commands/config.js')).addConfigCommand],
  ['completion', async () => (await import('./commands/completion.js')).addCompletionCommand],
]);

const program = new Command('acp-host')
  .description('Run any coding agent that speaks the Agent Client Protocol.')
  .version(VERSION)
  .exitOverride()
  .showHelpAfterError('Add --help to see the options.')
  .addHelpText(
    'after',
    `
Examples:
  acp-host agents list
  acp-host run --agent codex --permissions edits "Fix the failing test"
  acp-host chat --agent claude`,
  );

if (['run', 'chat', 'session-owner'].includes(process.argv[2] ?? '')) keepCompiledCode();
watchInterrupts();
// `--background` starts this process, which exits when its session ends.
if (process.argv[2] === 'session-owner' && process.send) await (await import('./background/owner.js')).runOwner();
const named = COMMANDS.get(process.argv[2]);
const wantsVersion = process.argv[2] === '--version' || process.argv[2] === '-V';
for (const load of named ? [named] : wantsVersion ? [] : COMMANDS.values()) (await load())(program);
addDefaults(program);
for (const command of program.commands)
  if (['run', 'chat', 'compare', 'serve'].includes(command.name())) groupHelp(command);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) process.exitCode = showFailure(error).exitCode;
  else if (error.exitCode !== 0) {
    const { reportRunUsageError } = await import('./commands/run.js');
    reportRunUsageError(error, process.argv.slice(2));
    process.exitCode = EXIT.usage;
  }
}

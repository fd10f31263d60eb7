#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { VERSION } from '../support/version.js';
import { addAgentsCommand } from './commands/agents.js';
import { addChatCommand } from './commands/chat.js';
import { addDoctorCommand } from './commands/doctor.js';
import { addLoginCommand } from './commands/login.js';
import { addRunCommand, reportRunUsageError } from './commands/run.js';
import { addSessionsCommand } from './commands/sessions.js';
import { EXIT, showFailure } from './failures.js';
import { watchInterrupts } from './interrupts.js';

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

for (const add of [
  addRunCommand,
  addChatCommand,
  addLoginCommand,
  addDoctorCommand,
  addSessionsCommand,
  addAgentsCommand,
])
  add(program);

watchInterrupts();
try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) process.exitCode = showFailure(error).exitCode;
  else if (error.exitCode !== 0) {
    reportRunUsageError(error, process.argv.slice(2));
    process.exitCode = EXIT.usage;
  }
}

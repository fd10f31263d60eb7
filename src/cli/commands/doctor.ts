import { type Command, Option } from 'commander';
import { type AgentFlags, addAgentFlags, assertAgentChosen, withAgent } from '../agent-choice.js';
import { examine } from '../doctor/examine.js';
import { Report } from '../doctor/report.js';
import { oneOf } from '../flag-values.js';
import { stopSignal } from '../interrupts.js';
import { addSandboxFlags } from '../sandbox-flags.js';
import { signInMethodOption } from '../session-flags.js';
import { screen } from '../view/screen.js';
import { jsonLine } from '../view/style.js';

interface DoctorFlags extends AgentFlags {
  readonly live?: boolean;
  readonly model?: string;
  readonly signInMethod?: string;
  readonly format: 'text' | 'json';
}

export function addDoctorCommand(program: Command): void {
  const command = program.command('doctor').description('check that an agent works, and say how to mend it');
  addSandboxFlags(addAgentFlags(command))
    .option('--live', 'also prove a turn, a cancel, a resume and an MCP tool; this spends tokens')
    .option('-m, --model <name>', 'the model to check with')
    .addOption(signInMethodOption())
    .addOption(oneOf(new Option('--format <format>', 'json prints one object'), ['text', 'json']).default('text'))
    .action(doctor);
}

async function doctor(flags: DoctorFlags): Promise<void> {
  const report = new Report(flags, flags.format === 'text');
  assertAgentChosen(flags);
  const { onDiagnostic } = report;
  await report.attempt('install', 'Install the agent again.', () =>
    withAgent(flags, (agent) => examine({ ...agent, signal: stopSignal, onDiagnostic }, flags, report)),
  );
  report.addOddities();
  if (flags.format === 'json') screen.print(jsonLine(report));
  process.exitCode = report.exitCode;
}

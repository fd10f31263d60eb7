import { type Command, Option } from 'commander';
import { addAgentFlags, agentOptionsOf, chooseAgent } from '../agent-choice.js';
import type { AgentFlags } from '../agent-flags.js';
import { flagsFor, typedFlagsOf } from '../defaults/apply.js';
import { findDefaultFiles } from '../defaults/files.js';
import type { Values } from '../defaults/keys.js';
import { choosesAgent, resolveDefaults } from '../defaults/resolve.js';
import { examine } from '../doctor/examine.js';
import { Report } from '../doctor/report.js';
import { CommandError, describeFailure, EXIT } from '../failures.js';
import { oneOf } from '../flag-values.js';
import { stopSignal } from '../interrupts.js';
import { addSandboxFlags } from '../sandbox-flags.js';
import { signInMethodOption } from '../session-flags.js';
import { screen } from '../view/screen.js';
import { jsonLine, paint, safeLine } from '../view/style.js';

/** These make no sense for every agent at once, so with one of them the default agent is checked. */
const FOR_ONE_AGENT = ['like', 'ssh', 'headerFile', 'allowInsecureHeaders', 'model', 'signInMethod'];

interface DoctorFlags extends AgentFlags {
  readonly live?: boolean;
  readonly model?: string;
  readonly signInMethod?: string;
  readonly format: 'text' | 'json';
}

export function addDoctorCommand(program: Command): void {
  const command = program.command('doctor').description('check that an agent works, or all that are installed');
  addSandboxFlags(addAgentFlags(command))
    .option('--live', 'also prove a turn, a cancel, a resume and an MCP tool; this spends tokens')
    .option('-m, --model <name>', 'the model to check with')
    .addOption(signInMethodOption())
    .addOption(
      oneOf(new Option('--format <format>', 'json prints one object for each agent'), ['text', 'json']).default('text'),
    )
    .action(doctor);
}

async function doctor(_flags: unknown, command: Command): Promise<void> {
  const typed = typedFlagsOf(command);
  const files = findDefaultFiles(typed);
  const flagsOf = async (more: Values = {}): Promise<DoctorFlags> => ({
    ...flagsFor<DoctorFlags>(command, await resolveDefaults({ ...typed, ...more }, files)),
    // A default model that the agent lacks is no fault of the agent's.
    model: typeof typed.model === 'string' ? typed.model : undefined,
  });
  if (choosesAgent(typed) || FOR_ONE_AGENT.some((key) => typed[key])) {
    const flags = await flagsOf();
    const report = await check(flags);
    if (flags.format === 'json') screen.print(jsonLine(report));
    process.exitCode = report.exitCode;
    return;
  }
  const own = [...((await files.user())?.agents ?? [])].flatMap(([name, { command }]) => (command ? name : []));
  const { installedAgentNames } = await import('../store/list.js');
  const names = [...new Set([...(await installedAgentNames()), ...own])];
  await checkAll(names, typed.format === 'json', (agent) => flagsOf({ agent, ssh: false, cwd: typed.cwd ?? false }));
}

async function check(flags: DoctorFlags, report = new Report(flags, flags.format === 'text')): Promise<Report> {
  // Bad usage is no finding about the agent, so it fails before the report begins.
  chooseAgent(flags);
  const { onDiagnostic } = report;
  await report.attempt('install', 'Install the agent again.', async () =>
    examine({ ...(await agentOptionsOf(flags)), signal: stopSignal, onDiagnostic }, flags, report),
  );
  report.addOddities();
  return report;
}

async function checkAll(
  names: readonly string[],
  asJson: boolean,
  flagsOf: (agent: string) => Promise<DoctorFlags>,
): Promise<void> {
  if (names.length === 0) {
    const message = 'No agent is installed. "acp-host agents list" shows how to install each one.';
    throw new CommandError('agent_not_found', message, EXIT.agentNotFound);
  }
  const failed: string[] = [];
  for (const name of names) {
    const flags = await flagsOf(name);
    const report = new Report(flags, !asJson);
    if (!asJson) screen.print(`${paint('bold', safeLine(name), process.stdout)}\n`);
    // What is bad usage for one agent must not keep the others from being checked.
    await check(flags, report).catch((error: unknown) => {
      stopSignal.throwIfAborted();
      const { code, message } = describeFailure(error);
      report.add('options', { status: 'failed', detail: message, code });
    });
    screen.print(asJson ? jsonLine({ name, ...report.toJSON() }) : '\n');
    if (report.exitCode !== EXIT.ok) failed.push(name);
  }
  const failures = failed.length > 0 ? ` Failed: ${failed.join(', ')}.` : '';
  if (!asJson) screen.print(`${names.length - failed.length} of ${names.length} passed.${safeLine(failures)}\n`);
  process.exitCode = failed.length > 0 ? EXIT.failed : EXIT.ok;
}

import { findKnownAgent } from '../../agents/index.js';
import { ownsLiveProcesses } from '../../process/supervisor.js';
import { type AcpInstallation, openAcpInstallationStore } from '../../registry/node.js';
import { findInstallation } from '../../session/agent/find-installation.js';
import type { AgentOptions, SandboxOptions } from '../../session/index.js';
import { codeOf, messageOf } from '../../support/errors.js';
import { findProgram } from '../../support/find-program.js';
import { CommandError, EXIT, usageError } from '../failures.js';
import { stopSignal } from '../interrupts.js';
import { screen } from '../view/screen.js';
import { safeLine } from '../view/style.js';
import { agentNames, agentsCommand, parseAgentName } from './names.js';
import { inCommandTerms } from './remedies.js';

type Options = Omit<AgentOptions, 'sandbox'> & { readonly sandbox?: SandboxOptions };
type Use<Result> = (options: Options) => Promise<Result>;

/** What `--agent` and `--like` say. */
export interface NamedChoice {
  readonly text: string;
  readonly like: string | undefined;
}

/** Finds what `--agent` names, and holds it until `use` has ended if it is in the store. */
export async function withNamedAgent<Result>(
  choice: NamedChoice,
  options: Omit<Options, 'agent'>,
  use: Use<Result>,
): Promise<Result> {
  const { text, like } = choice;
  const installation = await findInstallation(text);
  if (installation) return withInstallation(installation, choice, options, use);
  if (like !== undefined && findKnownAgent(text)) {
    throw usageError(`${text} is a known agent. --like goes with --command, or an installed or unverified agent.`);
  }

  const named = agentNames.findNamedAgent(text);
  if (!named || !(await findProgram(named.command))) return withMissingAgent({ ...options, agent: text }, text, use);
  if (like === undefined) return use({ ...options, agent: text });
  const { command, args, defaultEnv } = named;
  return use({ ...options, agent: { command, args, like, name: text }, env: { ...defaultEnv, ...options.env } });
}

/** Lets `openSession` fail and adds a hint, so that `doctor` can report the missing agent as a finding. */
async function withMissingAgent<Result>(options: Options, text: string, use: Use<Result>): Promise<Result> {
  const named = agentNames.findNamedAgent(text);
  // The error for an unverified agent already names this command, if the registry has it.
  if (named?.asking.kind === 'unverified') return use(options);
  const hint = `To install it from the registry: ${agentsCommand('install', parseAgentName(text))}`;
  const result = await use(options).catch((error: unknown) => {
    const code = codeOf(error);
    if (code !== 'agent_not_found' && code !== 'agent_unknown') throw error;
    throw new CommandError(code, `${messageOf(error).replace(/\.?$/, '.')} ${hint}`, EXIT.agentNotFound);
  });
  screen.note(safeLine(hint));
  return result;
}

async function withInstallation<Result>(
  installation: AcpInstallation,
  choice: NamedChoice,
  options: Omit<Options, 'agent'>,
  use: Use<Result>,
): Promise<Result> {
  const store = await openAcpInstallationStore();
  const reference = await store.acquire(installation);
  try {
    const { executable, args, env } = await store.resolveLaunch(reference, { signal: stopSignal });
    const like = choice.like ?? agentNames.agentOfEntry(installation.id)?.name;
    const name = agentNames.displayNameOf(agentNames.splitVersion(choice.text).name);
    const agent = { command: executable, args, like, name };
    const { sandbox } = options;
    const confined = sandbox && { sandbox: { ...sandbox, read: [...(sandbox.read ?? []), installation.directory] } };
    return await use({ ...options, ...confined, agent, env: { ...options.env, ...env } });
  } catch (error) {
    throw inCommandTerms(error, installation);
  } finally {
    // A process that could not be ended may still use the files.
    if (!ownsLiveProcesses()) await store.release(reference);
  }
}

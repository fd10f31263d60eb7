import { findKnownAgent } from '../../agents/index.js';
import { ownsLiveProcesses } from '../../process/supervisor.js';
import { type AcpInstallation, type AcpInstallationStore, openAcpInstallationStore } from '../../registry/node.js';
import type { AgentOptions, SandboxOptions } from '../../session/index.js';
import { codeOf, messageOf } from '../../support/errors.js';
import { findProgram } from '../../support/find-program.js';
import { CommandError, EXIT } from '../failures.js';
import { stopSignal } from '../interrupts.js';
import { screen } from '../view/screen.js';
import { safeLine } from '../view/style.js';
import { agentsCommand, findInstalled, parseAgentName } from './names.js';
import { inCommandTerms } from './remedies.js';

type Options = Omit<AgentOptions, 'sandbox'> & { readonly sandbox?: SandboxOptions };
type Use<Result> = (options: Options) => Promise<Result>;

/** Finds what `--agent` names. A known agent is looked for on PATH first; any other name in the store first. */
export async function withNamedAgent<Result>(
  agent: string,
  options: Omit<Options, 'agent'>,
  use: Use<Result>,
): Promise<Result> {
  const known = findKnownAgent(agent);
  const onPath = known !== undefined && (await findProgram(known.command)) !== undefined;
  if (onPath && known.name === agent) return use({ ...options, agent });

  const store = await openAcpInstallationStore();
  const name = parseAgentName(agent);
  const [installation] = await findInstalled(store, name);
  if (installation) return withInstallation(store, installation, options, use);
  if (onPath) return use({ ...options, agent });

  // Pass on a hint and let `openSession` fail, so that `doctor` can report the missing agent as a finding.
  const hint = `To install it from the registry: ${agentsCommand('install', name)}`;
  const result = await use({ ...options, agent }).catch((error: unknown) => {
    const code = codeOf(error);
    if (code !== 'agent_not_found' && code !== 'agent_unknown') throw error;
    throw new CommandError(code, `${messageOf(error).replace(/\.?$/, '.')} ${hint}`, EXIT.agentNotFound);
  });
  screen.note(safeLine(hint));
  return result;
}

async function withInstallation<Result>(
  store: AcpInstallationStore,
  installation: AcpInstallation,
  options: Omit<Options, 'agent'>,
  use: Use<Result>,
): Promise<Result> {
  const reference = await store.acquire(installation);
  try {
    const { executable, args, env } = await store.resolveLaunch(reference, { signal: stopSignal });
    const like = findKnownAgent(installation.id)?.name;
    const agent = { command: executable, args, like, name: like ?? installation.id };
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

import { isSameAgent } from '../../agents/agent-names.js';
import type { AgentDefinition } from '../../agents/known-agent.js';
import type { AcpLaunch } from '../../provider/launching-driver.js';
import type { OpenSessionOptions } from '../options.js';
import { protectedNamesFor } from './workspace.js';

/** The session's sandbox as the launcher takes it: with the policy's default, and with what this agent needs. */
export function launchSandboxFor(
  name: string,
  definition: AgentDefinition | undefined,
  { sandbox, permissions = 'deny', additionalDirectories = [] }: Omit<OpenSessionOptions, 'agent'>,
  installedIn?: string,
): AcpLaunch['sandbox'] {
  if (!sandbox) return undefined;
  const options = sandbox === true ? {} : sandbox;
  const byPolicy = permissions === 'deny' || permissions === 'read-only' ? 'read' : 'write';
  const settingsPaths = protectedNamesFor([definition]).filter((path) => path !== '.git');
  // An agent's private HOME holds its conversations, so it is the same under each of the agent's names.
  const homeName = definition && isSameAgent(name, definition.name) ? definition.name : name;
  const workspace = options.workspace ?? byPolicy;
  const shared = { read: [...(options.read ?? [])], write: [...(options.write ?? [])] };
  shared[workspace].push(...additionalDirectories);
  if (installedIn) shared.read.push(installedIn);
  return {
    ...options,
    ...shared,
    workspace,
    agent: { name: homeName, settingsPaths, sandbox: definition?.sandbox },
  };
}

import { homedir } from 'node:os';
import { isSameAgent } from '../../agents/agent-names.js';
import { agentSettingsNames, type StartedAgent } from '../../agents/protected-names.js';
import type { AcpLaunch } from '../../provider/launching-driver.js';
import { checkUncheckedSessions } from '../../sandbox/files/unchecked-sessions.js';
import { UserFolders } from '../../sandbox/home/user-folders.js';
import type { Warn } from '../../support/codes.js';
import type { OpenSessionOptions } from '../options.js';
import type { Placement } from '../placements/placement.js';
import { DEFAULT_PERMISSIONS } from '../plan/defaults.js';

/** The session's sandbox as the launcher takes it: with the policy's default, and with what this agent needs. */
export function launchSandboxFor(
  agent: StartedAgent,
  { sandbox, permissions = DEFAULT_PERMISSIONS, additionalDirectories = [] }: Omit<OpenSessionOptions, 'agent'>,
  installedIn?: string,
): AcpLaunch['sandbox'] {
  if (!sandbox) return undefined;
  const options = sandbox === true ? {} : sandbox;
  const byPolicy = permissions === 'deny' || permissions === 'read-only' ? 'read' : 'write';
  const { name, definition } = agent;
  const settingsPaths = agentSettingsNames([agent]);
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

/** A sandbox does this itself. Without one, what an earlier agent planted is about to run unconfined. */
export async function checkAfterKilledHosts(placement: Placement, warn: Warn): Promise<void> {
  if (placement.confines || !placement.carries.includes('local paths')) return;
  const { env } = placement.planLaunch();
  await checkUncheckedSessions(new UserFolders(env.HOME || homedir(), env), placement.cwd, warn);
}

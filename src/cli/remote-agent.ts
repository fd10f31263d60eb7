import { findAgent } from '../session/agent/find-agent.js';
import { overSsh, type SessionBinding } from '../session/index.js';
import { codeOf, messageOf } from '../support/errors.js';
import type { AgentFlags, ChosenAgent } from './agent-flags.js';
import { CommandError } from './failures.js';
import { readHeaders } from './input/headers.js';
import type { PlaceFlags } from './remote-flags.js';

/** The options for an agent on another machine. Neither this machine's PATH nor its installed agents are looked at. */
export async function describeRemoteAgent(
  agent: ChosenAgent['agent'],
  env: ChosenAgent['env'],
  { ssh, url, cwd, like, headerFile, allowInsecureHeaders }: AgentFlags,
): Promise<ChosenAgent> {
  if (url !== undefined) {
    const headers = headerFile === undefined ? undefined : await readHeaders(headerFile);
    const options = { cwd, agent: { url, like, headers, allowInsecureHeaders } };
    await findAgent(options).catch(namingTheFlag);
    return options;
  }
  return { cwd, env, agent, via: overSsh(ssh as string) };
}

/** The place as a binding has it. That is the same for any agent, and nothing is started or sent to learn it. */
export async function remotePlaceOf({ ssh, url, cwd }: PlaceFlags): Promise<Pick<SessionBinding, 'cwd' | 'location'>> {
  const { placement } = await findAgent(
    url === undefined
      ? { cwd, agent: { command: 'any' }, via: overSsh(ssh as string) }
      : { cwd, agent: { url, allowInsecureHeaders: true } },
  );
  return { cwd: placement.cwd, location: placement.location };
}

function namingTheFlag(error: unknown): never {
  if (codeOf(error) !== 'invalid_options') throw error;
  const message = messageOf(error).replace('set allowInsecureHeaders', 'add --allow-insecure-headers');
  throw new CommandError('invalid_options', message);
}

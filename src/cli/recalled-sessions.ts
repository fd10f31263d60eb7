import { synonymsOf } from '../agents/agent-names.js';
import { quote } from '../support/text.js';
import type { AgentFlags } from './agent-flags.js';
import { usageError } from './failures.js';
import { isRecordOf, listNamedSessions, placeOf, type SessionRecord } from './named-sessions.js';
import { repeatPlaceFlags } from './remote-flags.js';
import { screen } from './view/screen.js';
import { warning } from './view/style.js';

/** The agent of the session with this name, for a run whose flags choose none. `flags` has the default agent, if any. */
export async function recallAgent(
  name: string,
  flags: AgentFlags,
): Promise<{ agent: string; like?: string } | undefined> {
  const { cwd, ssh, url } = flags;
  const { here } = await findByName(name, { cwd, ssh, url });
  const [record] = here;
  if (!record) {
    if ((flags.agent ?? flags.command) === undefined) await noteSessionAbove(name, flags);
    return undefined;
  }
  assertOneAgent(name, here, '--agent');
  // Older records have only the binding, where a command's program looks just like an agent's name.
  const { agent = record.binding.agent, like } = record;
  if (await isRecordOf(record, name, { cwd, ssh, agent })) return { agent, like };
  if (await isRecordOf(record, name, flags)) return undefined;
  throw usageError(
    `The session ${quote(name)} was begun with --command, which is not stored. Give the same --command again.`,
  );
}

/** What the session's agent was said to be like, for a run that names the agent or its URL but gives no `--like`. */
export async function recallLike(name: string, flags: AgentFlags): Promise<{ like?: string } | undefined> {
  const { cwd, ssh, url, agent, command } = flags;
  const { here } = await findByName(name, { cwd, ssh, url });
  if (url !== undefined) assertOneAgent(name, here, '--like');
  for (const record of here) {
    const { like } = record;
    if (await isRecordOf(record, name, { cwd, ssh, url, agent, command, like })) return { like };
  }
  return undefined;
}

export function assertOneAgent(name: string, records: readonly SessionRecord[], flag: string): void {
  const agents = new Set(records.map(({ binding }) => synonymsOf(binding.agent)[0]));
  if (agents.size > 1)
    throw usageError(
      `Several agents have a session ${quote(name)} here: ${[...agents].join(', ')}. Choose one with ${flag}.`,
    );
}

/** A second session of one name would make the name ambiguous. */
export async function assertNameIsFree(name: string, flags: AgentFlags): Promise<void> {
  const [record] = (await findByName(name, flags)).here;
  if (!record) return;
  const { agent = record.binding.agent } = record;
  const isNamed = await isRecordOf(record, name, { cwd: flags.cwd, ssh: flags.ssh, agent });
  const [owner, flag] = isNamed
    ? [quote(agent), `--agent ${agent}`]
    : ['another agent or command line', `the ${flags.url === undefined ? '--command' : '--like'} that began it`];
  throw usageError(
    `The session ${quote(name)} here belongs to ${owner}. Go on with ${flag}, choose another name, or first run: ` +
      `acp-host sessions delete ${[name, ...repeatPlaceFlags(flags)].join(' ')}`,
  );
}

/** Someone who has moved into a subfolder probably expects the conversation to go on. */
export async function noteSessionAbove(name: string, flags: AgentFlags): Promise<void> {
  const { here, above } = await findByName(name, flags);
  const [nearest] = above.map(({ binding }) => binding.cwd).sort((one, other) => other.length - one.length);
  if (here.length === 0 && nearest !== undefined)
    screen.note(
      warning(
        `The session ${name} exists only in the parent folder ${nearest}. To go on with that one, add --cwd with that folder.`,
      ),
    );
}

export async function findByName(name: string, flags: AgentFlags): Promise<Record<'here' | 'above', SessionRecord[]>> {
  const { cwd, location } = await placeOf(flags);
  // A broken record may be any session's. It is reported by "sessions list", and when its own agent and name are given.
  const records = (await listNamedSessions(() => {})).filter(
    (record) => record.name.normalize() === name.normalize() && record.binding.location === location,
  );
  return {
    here: records.filter(({ binding }) => binding.cwd === cwd),
    above: records.filter(({ binding }) => cwd.startsWith(binding.cwd.replace(/\/?$/, '/'))),
  };
}

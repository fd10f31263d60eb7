import {
  type AcpFileChange,
  type AcpInstallation,
  type AcpInstallationStore,
  openAcpInstallationStore,
} from '../../registry/node.js';
import { quote } from '../../support/text.js';
import { CommandError, describeFailure, EXIT, usageError } from '../failures.js';
import { stopSignal } from '../interrupts.js';
import { screen } from '../view/screen.js';
import { jsonLine, safeLine, warning } from '../view/style.js';
import { agentsCommand, formatAgentName, parseAgentName } from './names.js';
import { inCommandTerms } from './remedies.js';

interface Flags {
  readonly format: string;
}

interface Verdict {
  readonly changes: readonly AcpFileChange[];
  readonly error?: { readonly code: string; readonly message: string };
}

const MAX_SHOWN_CHANGES = 20;

export async function verify(agent: string | undefined, { format }: Flags): Promise<void> {
  const store = await openAcpInstallationStore();
  const installations = agent === undefined ? await store.list() : await requireInstalled(store, agent);
  if (installations.length === 0) screen.note('No agent is installed from a registry.');
  for (const installation of installations) {
    const { id, version } = installation;
    const verdict = await verifyOne(store, installation);
    const intact = verdict.changes.length === 0 && !verdict.error;
    if (!intact) process.exitCode = EXIT.failed;
    if (format === 'json') screen.print(jsonLine({ id, version, intact, ...verdict }));
    else if (intact) screen.print(`${formatAgentName(installation)} is intact.\n`);
    else screen.print(describeDamage(installation, verdict));
  }
}

export async function remove(agent: string, { format }: Flags): Promise<void> {
  const store = await openAcpInstallationStore();
  const [installation, ...others] = await requireInstalled(store, agent);
  if (others.length > 0) {
    const names = [installation, ...others].map(formatAgentName).join(', ');
    throw usageError(`Several versions are installed. Name one of: ${names}.`);
  }
  const removed = await store.remove(installation).catch((error: unknown) => {
    throw inCommandTerms(error, installation);
  });
  screen.print(format === 'json' ? jsonLine(removed) : `Removed ${formatAgentName(removed)}.\n`);
}

/** Releases the references of dead processes. One whose owner cannot be checked is released only by its ID. */
export async function release(agent: string, referenceId: string | undefined, { format }: Flags): Promise<void> {
  const store = await openAcpInstallationStore();
  const installations = await requireInstalled(store, agent);
  const held = (await Promise.all(installations.map((installation) => store.listReferences(installation))))
    .flat()
    .filter((reference) => (referenceId ?? reference.referenceId) === reference.referenceId);
  if (held.length === 0 && referenceId !== undefined) throw usageError(`There is no reference ${quote(referenceId)}.`);
  if (held.length === 0) screen.note('No reference is held.');

  for (const reference of held) {
    const name = formatAgentName(reference);
    if (reference.owner === 'dead' || (reference.owner === 'unknown' && referenceId !== undefined)) {
      await store.release(reference);
      screen.print(format === 'json' ? jsonLine(reference) : `Released ${reference.referenceId} of ${name}.\n`);
      continue;
    }
    process.exitCode = EXIT.failed;
    const command = `${agentsCommand('release', reference)} ${reference.referenceId}`;
    screen.note(
      warning(
        reference.owner === 'alive'
          ? `Process ${reference.pid} is using ${name}. Let it end first.`
          : `${name} is held by a process that cannot be seen from here. If it has ended, run: ${command}`,
      ),
    );
  }
}

export async function requireInstalled(
  store: AcpInstallationStore,
  agent: string,
): Promise<[AcpInstallation, ...AcpInstallation[]]> {
  const all = await store.list();
  const { id, version } = parseAgentName(agent, all);
  const [first, ...others] = all.filter((found) => found.id === id && (version ?? found.version) === found.version);
  if (first) return [first, ...others];
  const message = `${quote(agent)} is not installed from a registry. "acp-host agents list" shows what is.`;
  throw new CommandError('registry_not_installed', message, EXIT.agentNotFound);
}

/** Returns a failure instead of throwing it, so that one broken installation does not hide the rest. */
async function verifyOne(store: AcpInstallationStore, installation: AcpInstallation): Promise<Verdict> {
  using _status = screen.working(`Verifying ${formatAgentName(installation)}`);
  try {
    return { changes: await store.verify(installation, { signal: stopSignal }) };
  } catch (error) {
    stopSignal.throwIfAborted();
    const { code, message } = describeFailure(error);
    return { changes: [], error: { code, message } };
  }
}

function describeDamage(installation: AcpInstallation, { changes, error }: Verdict): string {
  const lines = changes.slice(0, MAX_SHOWN_CHANGES).map(({ path, change }) => `${change}: ${path}`);
  if (changes.length > lines.length) lines.push(`and ${changes.length - lines.length} more`);
  lines.push(
    error?.message ??
      `To mend it: ${agentsCommand('remove', installation)} && ${agentsCommand('install', installation)}`,
  );
  return `${formatAgentName(installation)} is not intact.\n${lines.map((line) => `  ${safeLine(line)}\n`).join('')}`;
}

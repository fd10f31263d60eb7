import {
  type AcpInstallation,
  type AcpInstallationStore,
  type FetchedAcpRegistrySnapshot,
  openAcpInstallationStore,
} from '../../registry/node.js';
import { codeOf } from '../../support/errors.js';
import { compareVersions } from '../../support/versions.js';
import { showFailure, usageError } from '../failures.js';
import { stopSignal } from '../interrupts.js';
import { screen } from '../view/screen.js';
import { jsonLine, warning } from '../view/style.js';
import { loadCatalog } from './catalog.js';
import { type InstallFlags, installPlan, planFor } from './install.js';
import { agentsCommand, formatAgentName, parseAgentName } from './names.js';
import { inCommandTerms } from './remedies.js';
import { requireInstalled } from './upkeep.js';

interface Update {
  readonly id: string;
  /** The version that the agent's name started before, and the one that it starts now. */
  readonly from: string;
  readonly to: string;
}

/** Moves one installed agent, or all, to the catalog's version. One that fails does not stop the rest. */
export async function update(agent: string | undefined, flags: InstallFlags): Promise<void> {
  if (agent !== undefined && parseAgentName(agent).version !== undefined) {
    throw usageError('Name the agent without a version. "acp-host agents install" installs a given one.');
  }
  const store = await openAcpInstallationStore();
  const installations = agent === undefined ? await store.list() : await requireInstalled(store, agent);
  if (installations.length === 0) return screen.note('No agent is installed from a registry.');
  const catalog = await loadCatalog(flags);

  for (const id of new Set(installations.map((installation) => installation.id))) {
    try {
      const moved = await updateOne(store, catalog, id, flags);
      screen.print(flags.format === 'json' ? jsonLine(moved) : describeUpdate(moved));
    } catch (error) {
      stopSignal.throwIfAborted();
      process.exitCode = showFailure(error).exitCode;
    }
  }
}

async function updateOne(
  store: AcpInstallationStore,
  catalog: FetchedAcpRegistrySnapshot,
  id: string,
  flags: InstallFlags,
): Promise<Update> {
  const current = await store.read({ id });
  const from = current.version;
  const plan = planFor(catalog, { id });
  const isAbove = ({ version }: AcpInstallation): boolean => compareVersions(version, plan.version) > 0;
  // A cached catalog may be older than what is installed, which is no reason to go back.
  if (from === plan.version || (catalog.stale && isAbove(current))) return { id, from, to: from };
  if (current.scriptsAllowed && !flags.allowScripts) {
    throw usageError(
      `${formatAgentName(current)} was installed with --allow-scripts, and may not work without. Add it to update it.`,
    );
  }

  await installPlan(store, plan, flags);
  // A name starts the highest version, so any above the catalog's must go too. Lower ones were kept on purpose.
  const replaced = (await store.list()).filter((old) => old.id === id && (old.version === from || isAbove(old)));
  for (const old of replaced) await retire(store, old, isAbove(old));
  return { id, from, to: plan.version };
}

async function retire(store: AcpInstallationStore, old: AcpInstallation, hidesNewOne: boolean): Promise<void> {
  try {
    await store.remove(old);
  } catch (error) {
    if (codeOf(error) !== 'registry_installation_in_use' || hidesNewOne) throw inCommandTerms(error, old);
    screen.note(
      warning(`${formatAgentName(old)} is in use, and was kept. Later, run: ${agentsCommand('remove', old)}`),
    );
  }
}

function describeUpdate({ id, from, to }: Update): string {
  return from === to ? `${id}@${to} is up to date.\n` : `Moved ${id} from ${from} to ${to}.\n`;
}

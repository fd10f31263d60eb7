import {
  type AcpInstallPlan,
  AcpRegistryError,
  type AcpRegistrySnapshot,
  createAcpInstallPlan,
} from '../../registry/index.js';
import {
  type AcpInstallationName,
  type AcpInstallationReceipt,
  type AcpInstallationStore,
  type AcpInstallProgress,
  openAcpInstallationStore,
} from '../../registry/node.js';
import { codeOf } from '../../support/errors.js';
import { formatBytes } from '../../support/text.js';
import { stopSignal } from '../interrupts.js';
import { screen } from '../view/screen.js';
import { jsonLine, safeOutput, withGutter } from '../view/style.js';
import { type CatalogFlags, loadCatalog } from './catalog.js';
import { formatAgentName, parseAgentName } from './names.js';
import { inCommandTerms } from './remedies.js';
import { askToTrust } from './trust-dialog.js';

export interface InstallFlags extends CatalogFlags {
  readonly allowMissingChecksum?: boolean;
  readonly allowScripts?: boolean;
  readonly format: string;
}

const BAR_WIDTH = 24;
const OUTPUT_LINES = 20;
const PHASES = {
  download: 'Downloading',
  unpack: 'Unpacking',
  package: 'Installing the package',
  record: 'Recording the files',
};

export async function install(agent: string, flags: InstallFlags): Promise<void> {
  const catalog = await loadCatalog(flags);
  const plan = planFor(catalog, parseAgentName(agent, catalog.entries));
  const receipt = await installPlan(await openAcpInstallationStore(), plan, flags);
  if (flags.format === 'json') return screen.print(jsonLine(receipt));
  screen.print(`${formatAgentName(receipt)} is installed. Start it with: acp-host chat --agent ${receipt.id}\n`);
}

export function planFor(catalog: AcpRegistrySnapshot, name: AcpInstallationName): AcpInstallPlan {
  try {
    return createAcpInstallPlan(catalog, name);
  } catch (error) {
    throw inCommandTerms(error);
  }
}

/** Installs with a progress bar. On a terminal, it asks about a download that has no checksum. */
export async function installPlan(
  store: AcpInstallationStore,
  plan: AcpInstallPlan,
  flags: InstallFlags,
): Promise<AcpInstallationReceipt> {
  const { allowScripts, allowInsecureHttp } = flags;
  const onProgress = (progress: AcpInstallProgress): void => screen.status(describeProgress(progress));
  const attempt = (allowMissingChecksum: boolean | undefined): Promise<AcpInstallationReceipt> =>
    store
      .install(plan, { allowMissingChecksum, allowScripts, allowInsecureHttp, signal: stopSignal, onProgress })
      .finally(() => screen.status(undefined));
  try {
    const receipt = await attempt(flags.allowMissingChecksum).catch(async (error: unknown) => {
      if (codeOf(error) === 'registry_checksum_missing' && (await askToTrust(plan))) return attempt(true);
      throw error;
    });
    if (flags.format !== 'json' && plan.distribution.kind === 'binary' && !plan.distribution.sha256) {
      screen.note(`The catalog has no checksum for it. The download had the SHA-256 ${receipt.archiveSha256}.`);
    }
    return receipt;
  } catch (error) {
    const output = error instanceof AcpRegistryError ? safeOutput(error.stderr ?? '').trim() : '';
    if (output) screen.note(withGutter(output.split('\n').slice(-OUTPUT_LINES).join('\n')));
    throw inCommandTerms(error, plan);
  }
}

function describeProgress({ phase, doneBytes, totalBytes }: AcpInstallProgress): string {
  if (doneBytes === undefined) return PHASES[phase];
  if (!totalBytes) return `${PHASES[phase]} ${formatBytes(doneBytes)}`;
  const share = Math.min(1, doneBytes / totalBytes);
  const bar = '█'.repeat(Math.floor(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
  return `${PHASES[phase]} ${bar} ${Math.floor(share * 100)}% of ${formatBytes(totalBytes)}`;
}

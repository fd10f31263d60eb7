import { type AcpInstallPlan, AcpRegistryError, createAcpInstallPlan } from '../../registry/index.js';
import { type AcpInstallProgress, openAcpInstallationStore } from '../../registry/node.js';
import { formatBytes } from '../../support/text.js';
import { stopSignal } from '../interrupts.js';
import { screen } from '../view/screen.js';
import { jsonLine, safeOutput, withGutter } from '../view/style.js';
import { type CatalogFlags, loadCatalog } from './catalog.js';
import { formatAgentName, parseAgentName } from './names.js';
import { inCommandTerms } from './remedies.js';

interface InstallFlags extends CatalogFlags {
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
  const { allowMissingChecksum, allowScripts, allowInsecureHttp } = flags;
  const catalog = await loadCatalog(flags);
  const store = await openAcpInstallationStore();
  let plan: AcpInstallPlan | undefined;
  try {
    plan = createAcpInstallPlan(catalog, parseAgentName(agent));
    const receipt = await store.install(plan, {
      allowMissingChecksum,
      allowScripts,
      allowInsecureHttp,
      signal: stopSignal,
      onProgress: (progress) => screen.status(describeProgress(progress)),
    });
    if (flags.format === 'json') return screen.print(jsonLine(receipt));

    screen.print(`${formatAgentName(receipt)} is installed. Start it with: acp-host chat --agent ${receipt.id}\n`);
    if (plan.distribution.kind === 'binary' && !plan.distribution.sha256) {
      screen.note(`The catalog has no checksum for it. The download had the SHA-256 ${receipt.archiveSha256}.`);
    }
  } catch (error) {
    const output = error instanceof AcpRegistryError ? safeOutput(error.stderr ?? '').trim() : '';
    if (output) screen.note(withGutter(output.split('\n').slice(-OUTPUT_LINES).join('\n')));
    throw inCommandTerms(error, plan);
  } finally {
    screen.status(undefined);
  }
}

function describeProgress({ phase, doneBytes, totalBytes }: AcpInstallProgress): string {
  if (doneBytes === undefined) return PHASES[phase];
  if (!totalBytes) return `${PHASES[phase]} ${formatBytes(doneBytes)}`;
  const share = Math.min(1, doneBytes / totalBytes);
  const bar = '█'.repeat(Math.floor(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
  return `${PHASES[phase]} ${bar} ${Math.floor(share * 100)}% of ${formatBytes(totalBytes)}`;
}

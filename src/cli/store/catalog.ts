import type { Command } from 'commander';
import type { AcpRegistrySnapshot } from '../../registry/index.js';
import { fetchAcpRegistrySnapshot } from '../../registry/node.js';
import { stopSignal } from '../interrupts.js';
import { screen } from '../view/screen.js';
import { warning } from '../view/style.js';
import { inCommandTerms } from './remedies.js';

export interface CatalogFlags {
  readonly registry?: string;
  readonly allowInsecureHttp?: boolean;
}

export function addCatalogFlags(command: Command): Command {
  return command
    .option('--registry <url|file>', 'the catalog to use (default: the public ACP registry)')
    .option('--allow-insecure-http', 'accept http: as well as https:');
}

export async function loadCatalog({ registry, allowInsecureHttp }: CatalogFlags): Promise<AcpRegistrySnapshot> {
  using _status = screen.working('Reading the catalog');
  try {
    const catalog = await fetchAcpRegistrySnapshot({ source: registry, allowInsecureHttp, signal: stopSignal });
    const { stale } = catalog;
    if (stale) screen.note(warning(`Using the catalog as it was at ${stale.fetchedAt}. ${stale.reason}`));
    return catalog;
  } catch (error) {
    throw inCommandTerms(error);
  }
}

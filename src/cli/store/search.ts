import {
  type AcpRegistryEntry,
  type AcpRegistryProblem,
  currentAcpTarget,
  searchAcpRegistry,
} from '../../registry/index.js';
import { quote, shorten } from '../../support/text.js';
import { screen } from '../view/screen.js';
import { formatTable, jsonLine, warning } from '../view/style.js';
import { type CatalogFlags, loadCatalog } from './catalog.js';

const MAX_SHOWN_PROBLEMS = 10;

export async function search(words: string[], flags: CatalogFlags & { format: string }): Promise<void> {
  const catalog = await loadCatalog(flags);
  showProblems(catalog.problems);
  const entries = searchAcpRegistry(catalog, { query: words.join(' ') });
  if (flags.format === 'json') screen.print(entries.map(jsonLine).join(''));
  else if (entries.length === 0) screen.note('No agent matches.');
  else screen.print(formatTable([['ID', 'VERSION', 'INSTALLS AS', 'DESCRIPTION'], ...entries.map(toCells)]));
}

function toCells({ id, version, name, description, distributions }: AcpRegistryEntry): string[] {
  const here = distributions.find((offer) => offer.kind !== 'binary' || offer.target === currentAcpTarget());
  const kind = here?.kind === 'binary' && !here.sha256 ? 'binary, no checksum' : (here?.kind ?? 'not on this platform');
  const about = description || name;
  return [id, version, kind, shorten(about, 70)];
}

function showProblems(problems: readonly AcpRegistryProblem[]): void {
  for (const { index, id, message } of problems.slice(0, MAX_SHOWN_PROBLEMS)) {
    screen.note(
      warning(`The catalog's entry ${id === undefined ? index + 1 : quote(id, 100)} has a fault: ${message}.`),
    );
  }
  const more = problems.length - MAX_SHOWN_PROBLEMS;
  if (more > 0) screen.note(warning(`The catalog has ${more} more faults.`));
}

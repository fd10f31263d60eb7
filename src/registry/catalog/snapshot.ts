import * as z from 'zod';
import { AcpRegistryError, limitExceeded } from '../../installations/errors.js';
import { sha256 } from '../../support/digest.js';
import { deepFreeze } from '../../support/freeze.js';
import { isRecord, parseOptions } from '../../support/options.js';
import { escapeControls, formatBytes, quote } from '../../support/text.js';
import { type AcpRegistryEntry, readEntry } from './entry.js';

/** A catalog as it was at one time. */
export interface AcpRegistrySnapshot {
  readonly source: string | undefined;
  /** `sha256:` and the hash of the content. */
  readonly digest: string;
  readonly entries: readonly AcpRegistryEntry[];
  readonly problems: readonly AcpRegistryProblem[];
}

/** An entry, or one distribution of it, that was left out. */
export interface AcpRegistryProblem {
  /** Its place in the catalog's `agents`, from 0. */
  readonly index: number;
  readonly id: string | undefined;
  readonly message: string;
}

export const MAX_CATALOG_BYTES = 8 * 2 ** 20;
const MAX_ENTRIES = 4096;

const inputSchema = z.strictObject({
  content: z.union([z.string(), z.instanceof(Uint8Array)]),
  source: z.url().optional(),
});

/**
 * Reads the JSON of a catalog. `source` is its URL: relative archive URLs start from it, and only a `file:`
 * catalog may name local files.
 */
export function parseAcpRegistrySnapshot(input: {
  readonly content: string | Uint8Array;
  readonly source?: string;
}): AcpRegistrySnapshot {
  const { content, source } = parseOptions(inputSchema, input, 'catalog input');
  const base = source === undefined ? undefined : new URL(source);
  const entries = new Map<string, AcpRegistryEntry>();
  const problems: AcpRegistryProblem[] = [];

  for (const [index, value] of readAgents(content).entries()) {
    const id = isRecord(value) && typeof value.id === 'string' ? value.id : undefined;
    const report = (message: string): void => {
      problems.push({ index, id, message: escapeControls(message.slice(0, 500)) });
    };
    const entry = readEntry(value, base, report);
    if (!entry) continue;
    const name = `${entry.id}@${entry.version}`;
    if (entries.has(name)) report('An earlier entry has the same ID and version');
    else entries.set(name, entry);
  }
  return deepFreeze({ source, digest: `sha256:${sha256(content)}`, entries: [...entries.values()], problems });
}

function readAgents(content: string | Uint8Array): unknown[] {
  const bytes = typeof content === 'string' ? Buffer.from(content) : content;
  if (bytes.length > MAX_CATALOG_BYTES) throw limitExceeded('The catalog is too large', formatBytes(MAX_CATALOG_BYTES));

  const catalog = parseJson(new TextDecoder().decode(bytes));
  if (!isRecord(catalog) || !Array.isArray(catalog.agents)) throw invalid('It has no list of "agents"');
  const { version, agents } = catalog;
  if (typeof version !== 'string') throw invalid('It has no "version"');
  if (!/^1(\.|$)/.test(version)) throw invalid(`Its format is ${quote(version)}, and this acp-host reads format 1`);
  if (agents.length > MAX_ENTRIES) throw limitExceeded(`The catalog has ${agents.length} entries`, MAX_ENTRIES);
  return agents;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw invalid('It is not JSON in UTF-8', cause);
  }
}

function invalid(reason: string, cause?: unknown): AcpRegistryError {
  const message = `The catalog cannot be read. ${reason}. Check that it is a registry.json of the ACP registry.`;
  return new AcpRegistryError('registry_catalog_invalid', message, { cause });
}

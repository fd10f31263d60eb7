import * as z from 'zod';
import type { AcpDistribution } from '../../installations/distribution.js';
import { parseOptions } from '../../support/options.js';
import type { AcpRegistryEntry } from './entry.js';
import type { AcpRegistrySnapshot } from './snapshot.js';

/** What an entry must match. */
export interface AcpRegistrySearch {
  /** Words that must all occur in the ID, name, description or authors, in any case. */
  readonly query?: string;
  /** Keeps only what installs on this platform. */
  readonly target?: string;
}

const searchSchema = z.strictObject({ query: z.string().max(1024).default(''), target: z.string().optional() });

/** Finds entries. Those that match by ID and name come first; otherwise the catalog's order holds. */
export function searchAcpRegistry(snapshot: AcpRegistrySnapshot, search: AcpRegistrySearch = {}): AcpRegistryEntry[] {
  const { query, target } = parseOptions(searchSchema, search, 'search');
  const words = query.toLowerCase().split(/\s+/);
  const matches = (...fields: string[]): boolean => {
    const text = fields.join(' ').toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const found = snapshot.entries.filter(
    ({ id, name, description, authors, distributions }) =>
      matches(id, name, description, ...authors) &&
      (target === undefined || distributions.some((distribution) => runsOn(distribution, target))),
  );
  const byName = found.filter(({ id, name }) => matches(id, name));
  return [...new Set([...byName, ...found])];
}

export function runsOn(distribution: AcpDistribution, target: string): boolean {
  return distribution.kind !== 'binary' || distribution.target === target;
}

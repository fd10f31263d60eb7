import * as z from 'zod';
import type { AcpDistribution } from '../../installations/distribution.js';
import { AcpRegistryError } from '../../installations/errors.js';
import { type AcpInstallPlan, digestOf, planSchema } from '../../installations/plan.js';
import { deepFreeze } from '../../support/freeze.js';
import { describeIssues, parseOptions } from '../../support/options.js';
import { escapeControls, quote } from '../../support/text.js';
import { compareVersions } from '../../support/versions.js';
import type { AcpRegistryEntry } from './entry.js';
import { runsOn, searchAcpRegistry } from './search.js';
import type { AcpRegistrySnapshot } from './snapshot.js';
import { currentAcpTarget } from './target.js';

/** Which entry to plan for, and how. */
export interface AcpInstallPlanOptions {
  readonly id: string;
  /** Default: the highest in the catalog. */
  readonly version?: string;
  /** Default: this machine's. */
  readonly target?: string;
  /** The kinds to accept, best first. Default: binary, npx, uvx. */
  readonly distributions?: readonly AcpDistribution['kind'][];
}

const KINDS = ['binary', 'npx', 'uvx'] as const;
const optionsSchema = z.strictObject({
  id: z.string(),
  version: z.string().optional(),
  target: z
    .string()
    .regex(/^[\w.-]{1,64}$/)
    .default(currentAcpTarget),
  distributions: z
    .array(z.enum(KINDS))
    .min(1)
    .default([...KINDS]),
});

/** Chooses what to install for one agent on one platform. */
export function createAcpInstallPlan(snapshot: AcpRegistrySnapshot, options: AcpInstallPlanOptions): AcpInstallPlan {
  const { id, version, target, distributions } = parseOptions(optionsSchema, options, 'plan options');
  const entry = findEntry(snapshot, id, version);
  const [distribution] = distributions.flatMap((kind) =>
    entry.distributions.filter((offered) => offered.kind === kind && runsOn(offered, target)),
  );
  if (!distribution) {
    const offers = entry.distributions.map((offer) => (offer.kind === 'binary' ? offer.target : offer.kind));
    throw new AcpRegistryError(
      'registry_distribution_unavailable',
      `${id} has no ${distributions.join(' or ')} distribution for ${target}. ` +
        `It offers: ${offers.join(', ') || 'nothing'}.${problemWith(snapshot, id)}`,
    );
  }
  const fields = { formatVersion: 1 as const, id, version: entry.version, target, distribution };
  return deepFreeze({ ...fields, digest: digestOf(fields) });
}

/** Checks a plan that may have been stored or sent since it was made. */
export function parsePlan(value: unknown): AcpInstallPlan {
  const result = planSchema.safeParse(value);
  if (result.success) return result.data;
  const issues = escapeControls(describeIssues(result.error.issues));
  throw new AcpRegistryError('registry_plan_invalid', `The plan is not valid: ${issues}. Make it again.`);
}

function findEntry(snapshot: AcpRegistrySnapshot, id: string, version: string | undefined): AcpRegistryEntry {
  const entries = snapshot.entries
    .filter((entry) => entry.id === id)
    .sort((left, right) => compareVersions(right.version, left.version));
  const entry = entries.find((candidate) => version === undefined || candidate.version === version);
  if (entry) return entry;

  if (entries.length > 0) {
    const versions = entries.slice(0, 10).map((candidate) => candidate.version);
    const message = `The catalog has no version ${quote(version ?? '')} of ${id}. It has ${versions.join(', ')}.`;
    throw new AcpRegistryError('registry_agent_not_found', message);
  }
  const similar = searchAcpRegistry(snapshot, { query: id.slice(0, 100) }).slice(0, 5);
  const hint =
    similar.length > 0 ? ` Similar: ${similar.map((match) => match.id).join(', ')}.` : ' Search it for the ID.';
  const message = `The catalog has no agent ${quote(id)}.${problemWith(snapshot, id) || hint}`;
  throw new AcpRegistryError('registry_agent_not_found', message);
}

function problemWith(snapshot: AcpRegistrySnapshot, id: string): string {
  const problem = snapshot.problems.find((candidate) => candidate.id === id);
  return problem ? ` Its entry has a fault: ${problem.message}.` : '';
}

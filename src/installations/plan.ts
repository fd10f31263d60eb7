import * as z from 'zod';
import { sha256 } from '../support/digest.js';
import { type AcpDistribution, distributionSchema } from './distribution.js';

/** One exact installation. It is plain JSON, so it can be reviewed, stored and installed later. */
export interface AcpInstallPlan {
  readonly formatVersion: 1;
  readonly id: string;
  readonly version: string;
  readonly target: string;
  readonly distribution: AcpDistribution;
  /** `sha256:` and a hash of the fields above. Nothing else in the catalog affects it. */
  readonly digest: string;
}

/** An entry's ID and version. Both become part of a folder's name, so their characters are restricted. */
export const identity = {
  id: z.string().regex(/^[a-z][a-z0-9-]{0,99}$/, 'Expected lowercase letters, digits and hyphens'),
  version: z.string().regex(/^\d[\w.+-]{0,99}$/, 'Expected a version such as 1.2.3'),
};

export const planSchema = z
  .object({
    formatVersion: z.literal(1),
    ...identity,
    target: z.string(),
    distribution: distributionSchema,
    digest: z.string(),
  })
  .refine((plan) => plan.digest === digestOf(plan), 'It does not match its digest');

export function digestOf({ formatVersion, id, version, target, distribution }: Omit<AcpInstallPlan, 'digest'>): string {
  // A database may hand back a stored plan with its keys in another order.
  const env = Object.entries(distribution.env).sort(([left], [right]) => (left < right ? -1 : 1));
  return `sha256:${sha256(JSON.stringify([formatVersion, id, version, target, { ...distribution, env }]))}`;
}

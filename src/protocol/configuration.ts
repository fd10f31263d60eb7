import * as z from 'zod';
import { revisionIdSchema } from './ids.js';

const revision = z.int().positive();

const valueSchema = z.discriminatedUnion('fieldKind', [
  z.strictObject({ fieldKind: z.literal('boolean'), value: z.boolean() }),
  z.strictObject({ fieldKind: z.literal('single_select'), optionId: z.string() }),
]);

export const selectionSchema = z.strictObject({
  key: z.string(),
  expectedCatalogRevision: revision,
  expectedFieldRevision: revision,
  value: valueSchema,
});

export const openingConfigurationSchema = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('managed'), revision: revisionIdSchema }),
  z.strictObject({
    kind: z.literal('selected'),
    revision: revisionIdSchema,
    catalogRevision: revision,
    selections: z.array(z.strictObject({ key: z.string(), fieldRevision: revision, value: valueSchema })).max(100),
  }),
]);

/** The settings that a session opens with. `selected` with revision 1 and no selections keeps the agent's own. */
export type AgentSessionConfiguration = z.infer<typeof openingConfigurationSchema>;
/** A value to give a setting. */
export type AgentConfigurationValue = z.infer<typeof valueSchema>;
/** A change to one setting, tied to the revisions that the person saw. */
export type AgentConfigurationSelection = z.infer<typeof selectionSchema>;

/** One value that a setting offers. */
export interface AgentConfigurationOption {
  /** Opaque, and the same in every session. */
  readonly optionId: string;
  /** The agent's own name for the value, such as `default`. */
  readonly name: string;
  readonly label: string;
  readonly description?: string;
}

/** One of a session's settings, with its present value. */
export type AgentConfigurationField = {
  /** Opaque, and the same in every session. */
  readonly key: string;
  readonly revision: number;
  /** The agent's own name for the setting, such as `model`. */
  readonly name: string;
  readonly label: string;
  readonly description?: string;
  /** What the setting is about, such as `model`, `mode` or `thought_level`. */
  readonly category?: string;
  readonly scope: 'session' | 'provider_instance';
  readonly applicationTiming: 'immediate' | 'next_session' | 'provider_restart';
  readonly mutable: boolean;
} & (
  | { readonly fieldKind: 'boolean'; readonly currentValue: boolean }
  | {
      readonly fieldKind: 'single_select';
      /** An `optionId`, or null if the agent is on a value that it does not offer. */
      readonly currentValue: string | null;
      readonly options: readonly AgentConfigurationOption[];
    }
);

/** A session's settings. The revision starts at 1 and advances only when something changes. */
export interface AgentConfigurationCatalog {
  readonly revision: number;
  readonly fields: readonly AgentConfigurationField[];
}

import * as z from 'zod';
import { AGENT_PROTOCOL_VERSION } from './events.js';
import { providerKeySchema } from './ids.js';
import { parser, safeParser } from './parse.js';

export const UNSUPPORTED = Object.freeze({ kind: 'unsupported' as const });
export type AgentUnsupported = typeof UNSUPPORTED;

const unsupported = z.object({ kind: z.literal('unsupported') });
const supported = z.literal('supported');
const count = z.int().positive();

export const authenticationFlowSchema = z.enum(['browser', 'device_code', 'terminal']);

const imagesSchema = z.object({
  kind: supported,
  sourceKinds: z.array(z.enum(['base64', 'url', 'local_file'])),
  mediaTypes: z.array(z.string()),
  maxImages: count,
  maxBytesPerImage: count,
  maxTotalBytes: count,
  maxWidthPixels: count,
  maxHeightPixels: count,
  maxPixelsPerImage: count,
  supportsImageOnly: z.boolean(),
});

const capabilitiesSchema = z.object({
  protocolVersion: z.literal(AGENT_PROTOCOL_VERSION),
  providerKey: providerKeySchema,
  sessions: z.object({ create: z.literal(true), resume: z.boolean(), branch: unsupported }),
  turns: z.object({
    interactionModes: z.array(z.enum(['default', 'plan'])).min(1),
    interrupt: z.boolean(),
    steer: unsupported,
  }),
  requests: z.object({
    approval: unsupported.or(
      z.object({
        kind: supported,
        modes: z.array(z.object({ persistence: z.string(), scopeKinds: z.array(z.string()) })),
      }),
    ),
    elicitation: unsupported.or(
      z.object({ kind: supported, fieldKinds: z.array(z.string()), maxFields: count, sensitiveFields: z.boolean() }),
    ),
  }),
  input: z.object({
    text: z.literal(true),
    /** The most that a prompt's text and encoded images may take together; 1 MiB if absent. */
    maxTurnBytes: count.optional(),
    images: unsupported.or(imagesSchema),
    /** Whether a text part may have a `file`. A provider that embeds files takes links too. */
    files: z.enum(['embedded', 'linked']).optional(),
    contentReferences: unsupported,
  }),
  output: z.object({
    streaming: z.boolean(),
    plans: z.boolean(),
    fileChanges: z.enum(['none', 'structured']),
    artifactKinds: z.array(z.never()),
  }),
  configuration: z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('managed') }),
    z.object({
      kind: z.literal('selectable'),
      fieldKinds: z.array(z.enum(['boolean', 'single_select'])),
      maxFields: count,
    }),
  ]),
  environment: z.object({
    instance: unsupported,
    session: unsupported.or(z.object({ kind: z.literal('read_and_watch'), domains: z.array(z.literal('commands')) })),
  }),
  authentication: unsupported.or(z.object({ kind: supported, flows: z.array(authenticationFlowSchema).min(1) })),
  versionReporting: z.boolean(),
  context: z.object({ usage: unsupported, compaction: unsupported }),
  operations: unsupported,
  managedContent: unsupported,
  integrations: unsupported,
  collaboration: unsupported,
  generatedResources: unsupported,
});

/** What one provider instance can do. It is fixed for the instance's life. */
export type AgentCapabilities = z.infer<typeof capabilitiesSchema>;
export type AgentImageCapability = z.infer<typeof imagesSchema>;
/** How a person signs in. The host maps each flow to one of the agent's methods. */
export type AgentAuthenticationFlow = z.infer<typeof authenticationFlowSchema>;

/** Checks capabilities, or throws `AgentProtocolValidationError`. */
export const parseAgentCapabilities = parser('capabilities', capabilitiesSchema);
/** Checks capabilities, and returns the issues instead of throwing. */
export const safeParseAgentCapabilities = safeParser(capabilitiesSchema);

/** Builds capabilities from what a provider has. All else is unsupported, which leaves plain text turns. */
export function defineAgentCapabilities(
  features: Pick<AgentCapabilities, 'providerKey'> & Partial<AgentCapabilities>,
): AgentCapabilities {
  return parseAgentCapabilities({
    protocolVersion: AGENT_PROTOCOL_VERSION,
    sessions: { create: true, resume: false, branch: UNSUPPORTED },
    turns: { interactionModes: ['default'], interrupt: false, steer: UNSUPPORTED },
    requests: { approval: UNSUPPORTED, elicitation: UNSUPPORTED },
    input: { text: true, images: UNSUPPORTED, contentReferences: UNSUPPORTED },
    output: { streaming: true, plans: false, fileChanges: 'none', artifactKinds: [] },
    configuration: { kind: 'managed' },
    environment: { instance: UNSUPPORTED, session: UNSUPPORTED },
    authentication: UNSUPPORTED,
    versionReporting: false,
    context: { usage: UNSUPPORTED, compaction: UNSUPPORTED },
    operations: UNSUPPORTED,
    managedContent: UNSUPPORTED,
    integrations: UNSUPPORTED,
    collaboration: UNSUPPORTED,
    generatedResources: UNSUPPORTED,
    ...features,
  });
}

import {
  type AgentAuthenticationFlow,
  type AgentCapabilities,
  defineAgentCapabilities,
  UNSUPPORTED,
} from '../protocol/capabilities.js';
import type { Negotiated } from './connection/negotiation.js';
import type { ProviderSettings } from './options.js';
import { MAX_CANONICAL_FIELDS } from './requests/canonical-form.js';
import { MAX_SETTINGS } from './session/settings.js';

/** What works, given what the agent promised and what the host chose. */
export function capabilitiesOf(
  settings: ProviderSettings,
  negotiated: Negotiated,
  flows: AgentAuthenticationFlow[],
): AgentCapabilities {
  const { providerKey, limits } = settings;
  return defineAgentCapabilities({
    providerKey,
    sessions: { create: true, resume: negotiated.resumeSession || negotiated.loadSession, branch: UNSUPPORTED },
    turns: { interactionModes: ['default'], interrupt: true, steer: UNSUPPORTED },
    requests: {
      approval: { kind: 'supported', modes: [{ persistence: 'once', scopeKinds: ['exact_action'] }] },
      elicitation:
        settings.forms === 'canonical'
          ? {
              kind: 'supported',
              fieldKinds: ['single_select', 'multi_select', 'boolean'],
              maxFields: MAX_CANONICAL_FIELDS,
              sensitiveFields: false,
            }
          : UNSUPPORTED,
    },
    input: {
      text: true,
      maxTurnBytes: limits.maxTurnBytes,
      ...(settings.attachments && { files: negotiated.embeddedContext ? 'embedded' : 'linked' }),
      contentReferences: UNSUPPORTED,
      images: negotiated.images
        ? {
            kind: 'supported',
            sourceKinds: ['base64'],
            mediaTypes: ['image/png', 'image/jpeg', 'image/webp'],
            maxImages: 16,
            maxBytesPerImage: limits.maxImageBytes,
            maxTotalBytes: limits.maxTotalImageBytes,
            maxWidthPixels: 100_000,
            maxHeightPixels: 100_000,
            maxPixelsPerImage: 100_000_000,
            supportsImageOnly: true,
          }
        : UNSUPPORTED,
    },
    output: { streaming: true, plans: true, fileChanges: 'structured', artifactKinds: [] },
    configuration:
      settings.configuration === 'selectable'
        ? { kind: 'selectable', fieldKinds: ['boolean', 'single_select'], maxFields: MAX_SETTINGS }
        : { kind: 'managed' },
    environment: { instance: UNSUPPORTED, session: { kind: 'read_and_watch', domains: ['commands'] } },
    authentication: flows.length > 0 ? { kind: 'supported', flows } : UNSUPPORTED,
    versionReporting: negotiated.agent !== undefined,
  });
}

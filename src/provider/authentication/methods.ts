import type { AgentAuthenticationFlow } from '../../protocol/capabilities.js';
import { quote } from '../../support/text.js';
import type { AcpAuthenticationMethod, Negotiated } from '../connection/negotiation.js';
import { AcpProviderSessionError } from '../errors.js';
import type { ProviderSettings } from '../options.js';

export type MethodsByFlow = ReadonlyMap<AgentAuthenticationFlow, AcpAuthenticationMethod>;

/** Matches the host's choices to what the agent offers, by ID and type. A label says nothing reliable of a flow. */
export function selectMethods({ authentication }: ProviderSettings, negotiated: Negotiated): MethodsByFlow {
  const choices = Object.entries(authentication) as [AgentAuthenticationFlow, { methodId: string }][];
  return new Map(
    choices.map(([flow, { methodId }]) => {
      const type = flow === 'terminal' ? 'terminal' : 'agent';
      const fitting = negotiated.authenticationMethods.filter((method) => method.type === type);
      const [method, twin] = fitting.filter(({ id }) => id === methodId);
      if (method && !twin) return [flow, method];
      const offered = fitting.map(({ id }) => quote(id)).join(', ') || 'none';
      const message = `The agent offers no single method ${quote(methodId)} for the ${flow} flow. It offers: ${offered}.`;
      throw new AcpProviderSessionError('acp_authentication_method_unavailable', message);
    }),
  );
}

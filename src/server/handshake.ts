import type { AuthMethod, ClientCapabilities, InitializeResponse } from '@agentclientprotocol/sdk';
import { VERSION } from '../support/version.js';
import type { Inspection } from './backend.js';

export const TERMINAL_SIGN_IN = 'acp-host-login';

/** Offers what the agent has. If that is unknown, it offers the usual, and a request that cannot be met says why. */
export function describeAgent(inspection: Inspection, editor: ClientCapabilities): InitializeResponse {
  const { agent } = inspection;
  const resumes = agent?.capabilities.sessions.resume ?? true;
  return {
    protocolVersion: 1,
    agentInfo: { name: 'acp-host', title: agent && `${agent.name} through acp-host`, version: VERSION },
    agentCapabilities: {
      loadSession: agent?.features.replay ?? true,
      promptCapabilities: { image: agent?.capabilities.input.images.kind !== 'unsupported', embeddedContext: true },
      mcpCapabilities: { http: agent?.mcpTransports.includes('http'), sse: agent?.mcpTransports.includes('sse') },
      sessionCapabilities: {
        close: {},
        ...(resumes && { resume: {} }),
        ...((agent?.features.list ?? true) && { list: {} }),
        ...(agent?.features.additionalDirectories && { additionalDirectories: {} }),
      },
    },
    authMethods: signInMethods(inspection, editor),
  };
}

/** For a terminal method, the editor runs our command again with more arguments. So those are ours, never the agent's. */
function signInMethods({ agent, signInArgs }: Inspection, editor: ClientCapabilities): AuthMethod[] {
  const managed = (agent?.signInMethods ?? [])
    .filter(({ type, id }) => type === 'agent' && id !== TERMINAL_SIGN_IN)
    .map(({ id, name, description }) => ({ id, name, description }));
  if (!signInArgs || !editor.auth?.terminal) return managed;
  return [
    ...managed,
    { type: 'terminal', id: TERMINAL_SIGN_IN, name: 'Sign in from a terminal', args: [...signInArgs] },
  ];
}

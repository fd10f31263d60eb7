import type { InitializeRequest } from '@agentclientprotocol/sdk';
import { VERSION } from '../../support/version.js';
import type { ProviderSettings } from '../options.js';
import { WIRE_VERSION } from './negotiation.js';

/** Advertises only what is mapped, and only the facilities that the host gave. */
export function initializeRequest({ host, configuration, notices, dialect }: ProviderSettings): InitializeRequest {
  const session = {
    ...(configuration === 'selectable' && { configOptions: { boolean: {} } }),
    ...(notices && { notices: {} }),
  };
  return {
    protocolVersion: WIRE_VERSION,
    clientInfo: { name: 'acp-host', version: VERSION },
    clientCapabilities: {
      fs: { readTextFile: Boolean(host.readTextFile), writeTextFile: Boolean(host.writeTextFile) },
      terminal: Boolean(host.createTerminal),
      auth: { terminal: Boolean(host.authenticateInTerminal) },
      elicitation: { form: {}, ...(host.url && { url: {} }) },
      ...(Object.keys(session).length > 0 && { session }),
      _meta: dialect.clientMeta,
    },
  };
}

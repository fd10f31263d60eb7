import type { AgentCapabilities, CancelNotification } from '@agentclientprotocol/sdk';
import type { AcpClient } from './client.js';
import { AcpTransportError } from './errors.js';
import type { AcpAgentMethods, AcpParams, AcpResult } from './methods.js';
import type { AcpRequestOptions } from './outgoing-requests.js';

type Call<Method extends keyof AcpAgentMethods> = (
  params: AcpParams<Method>,
  options?: AcpRequestOptions<AcpResult<Method>>,
) => Promise<AcpResult<Method>>;

/** ACP's methods by name. Listing, deleting and logout act on a whole account: authorize them yourself. */
export interface AcpStandardSessionOperations {
  readonly initialize: Call<'initialize'>;
  readonly authenticate: Call<'authenticate'>;
  readonly logout: Call<'logout'>;
  readonly newSession: Call<'session/new'>;
  readonly loadSession: Call<'session/load'>;
  readonly resumeSession: Call<'session/resume'>;
  readonly listSessions: Call<'session/list'>;
  readonly deleteSession: Call<'session/delete'>;
  readonly closeSession: Call<'session/close'>;
  readonly setSessionMode: Call<'session/set_mode'>;
  readonly setSessionConfigOption: Call<'session/set_config_option'>;
  readonly prompt: Call<'session/prompt'>;
  cancel(params: CancelNotification): void;
}

/** Typed calls on a client. After `initialize`, an optional method that the agent did not advertise is refused. */
export function createAcpStandardSessionOperations(client: AcpClient): AcpStandardSessionOperations {
  let advertised: AgentCapabilities | undefined;

  function call<Method extends keyof AcpAgentMethods>(
    method: Method,
    capability?: (capabilities: AgentCapabilities) => unknown,
  ): Call<Method> {
    return async (params, options) => {
      if (advertised && capability && !capability(advertised)) {
        throw new AcpTransportError('acp_method_unsupported', `The agent does not offer ${method}.`);
      }
      return client.request(method, params, options);
    };
  }

  return {
    async initialize(params, options) {
      const result = await client.request('initialize', params, options);
      advertised = result.agentCapabilities ?? {};
      return result;
    },
    authenticate: call('authenticate'),
    logout: call('logout', ({ auth }) => auth?.logout),
    newSession: call('session/new'),
    loadSession: call('session/load', ({ loadSession }) => loadSession),
    resumeSession: call('session/resume', ({ sessionCapabilities }) => sessionCapabilities?.resume),
    listSessions: call('session/list', ({ sessionCapabilities }) => sessionCapabilities?.list),
    deleteSession: call('session/delete', ({ sessionCapabilities }) => sessionCapabilities?.delete),
    closeSession: call('session/close', ({ sessionCapabilities }) => sessionCapabilities?.close),
    setSessionMode: call('session/set_mode'),
    setSessionConfigOption: call('session/set_config_option'),
    prompt: call('session/prompt'),
    cancel: (params) => client.notify('session/cancel', params),
  };
}

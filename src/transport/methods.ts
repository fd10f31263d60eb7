import type * as acp from '@agentclientprotocol/sdk';

/** What a client may ask of an agent: parameters, then result. */
export interface AcpAgentMethods {
  initialize: [acp.InitializeRequest, acp.InitializeResponse];
  authenticate: [acp.AuthenticateRequest, acp.AuthenticateResponse];
  logout: [acp.LogoutRequest, acp.LogoutResponse];
  'session/new': [acp.NewSessionRequest, acp.NewSessionResponse];
  'session/load': [acp.LoadSessionRequest, acp.LoadSessionResponse];
  'session/resume': [acp.ResumeSessionRequest, acp.ResumeSessionResponse];
  'session/list': [acp.ListSessionsRequest, acp.ListSessionsResponse];
  'session/delete': [acp.DeleteSessionRequest, acp.DeleteSessionResponse];
  'session/close': [acp.CloseSessionRequest, acp.CloseSessionResponse];
  'session/set_mode': [acp.SetSessionModeRequest, acp.SetSessionModeResponse];
  'session/set_config_option': [acp.SetSessionConfigOptionRequest, acp.SetSessionConfigOptionResponse];
  'session/prompt': [acp.PromptRequest, acp.PromptResponse];
}

/** What an agent may ask of a client: parameters, then result. */
export interface AcpClientMethods {
  'session/request_permission': [acp.RequestPermissionRequest, acp.RequestPermissionResponse];
  'elicitation/create': [acp.CreateElicitationRequest, acp.CreateElicitationResponse];
  'fs/read_text_file': [acp.ReadTextFileRequest, acp.ReadTextFileResponse];
  'fs/write_text_file': [acp.WriteTextFileRequest, acp.WriteTextFileResponse];
  'terminal/create': [acp.CreateTerminalRequest, acp.CreateTerminalResponse];
  'terminal/output': [acp.TerminalOutputRequest, acp.TerminalOutputResponse];
  'terminal/wait_for_exit': [acp.WaitForTerminalExitRequest, acp.WaitForTerminalExitResponse];
  'terminal/kill': [acp.KillTerminalRequest, acp.KillTerminalResponse];
  'terminal/release': [acp.ReleaseTerminalRequest, acp.ReleaseTerminalResponse];
}

export interface AcpClientNotifications {
  'session/update': acp.SessionNotification;
  'elicitation/complete': acp.CompleteElicitationNotification;
}

export type AcpParams<Method> = Method extends keyof AcpAgentMethods ? AcpAgentMethods[Method][0] : unknown;
export type AcpResult<Method> = Method extends keyof AcpAgentMethods ? AcpAgentMethods[Method][1] : unknown;
export type AcpRequestId = string | number;

/** A notification from the agent, as a handler gets it. */
export interface AcpNotification<Params = unknown> {
  readonly method: string;
  readonly params: Params;
  /** The size of the frame that carried it. */
  readonly bytes: number;
}

/** A request from the agent, as a handler gets it. */
export interface AcpReverseRequest<Params = unknown> extends AcpNotification<Params> {
  readonly id: AcpRequestId;
  /** Aborts when the agent withdraws the request or the connection ends. */
  readonly signal: AbortSignal;
}

export type AcpReverseRequestHandlers = {
  readonly [Method in keyof AcpClientMethods]?: (
    request: AcpReverseRequest<AcpClientMethods[Method][0]>,
  ) => AcpClientMethods[Method][1] | Promise<AcpClientMethods[Method][1]>;
};

export type AcpNotificationHandlers = {
  readonly [Method in keyof AcpClientNotifications]?: (
    notification: AcpNotification<AcpClientNotifications[Method]>,
  ) => unknown;
};

/** Handles one method outside the standard. If `parse` throws, the message is malformed and the connection fails. */
export type AcpExtension = { parse?(params: unknown): unknown } & (
  | { readonly kind: 'request'; handle(request: AcpReverseRequest): unknown }
  | { readonly kind: 'notification'; handle(notification: AcpNotification): unknown }
);

export type { AcpConnectionFactory, AcpConnectionLease } from './connection/lease.js';
export type { AcpAuthenticationMethod } from './connection/negotiation.js';
export type { AcpDialect, AcpDialectSetting, AcpOpenedSession } from './dialect.js';
export { createAcpProviderDriver } from './driver.js';
export { AcpProviderConnectionError, AcpProviderSessionError } from './errors.js';
export type {
  AcpCreateTerminalRequest,
  AcpFormAnswer,
  AcpFormRequest,
  AcpHostFacilities,
  AcpReadTextFileRequest,
  AcpTerminalLease,
  AcpTerminalLoginLease,
  AcpTerminalLoginRequest,
  AcpUrlLease,
  AcpUrlRequest,
  AcpWriteTextFileRequest,
} from './facilities/contracts.js';
export type { AcpReadinessData } from './instance.js';
export { type AcpProviderLimits, DEFAULT_ACP_PROVIDER_LIMITS } from './limits.js';
export type { AcpProviderDriverOptions } from './options.js';
export type { AcpMcpServer, AcpSessionMcpBinding, AcpSessionMcpBindingContext } from './session/mcp-servers.js';

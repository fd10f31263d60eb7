export { type AcpClient, type AcpClientClosure, createAcpClient } from './client.js';
export type { AcpDiagnostic } from './diagnostics.js';
export { AcpRpcError, AcpTransportError } from './errors.js';
export type { AcpExtension, AcpNotification, AcpReverseRequest } from './methods.js';
export { type AcpStandardSessionOperations, createAcpStandardSessionOperations } from './operations.js';
export type { AcpClientOptions, AcpTransportLimits } from './options.js';
export type { AcpRequestOptions } from './outgoing-requests.js';

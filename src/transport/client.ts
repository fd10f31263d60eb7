import { deferred } from '../support/deferred.js';
import { messageOf } from '../support/errors.js';
import { AcpTransportError } from './errors.js';
import { FrameReader } from './frame-reader.js';
import { FrameWriter } from './frame-writer.js';
import { IncomingRequests } from './incoming-requests.js';
import type { AcpParams, AcpResult } from './methods.js';
import { type AcpClientOptions, resolveClientOptions } from './options.js';
import { type AcpRequestOptions, OutgoingRequests } from './outgoing-requests.js';
import { Router } from './router.js';
import { findSchemaProblem } from './schema-check.js';
import { keepStderrTail } from './stderr-tail.js';
import { repairingCheck } from './tolerance/repair-body.js';

/** Why a client's connection ended. */
export type AcpClientClosure =
  { readonly kind: 'disposed' } | { readonly kind: 'peer_closed' | 'fatal'; readonly error: AcpTransportError };

/** One ACP connection. It deals in messages, and knows nothing of turns or processes. */
export interface AcpClient {
  /** Rejects with an `AcpRpcError` if the agent answers with an error. */
  request<Method extends string>(
    method: Method,
    params: AcpParams<Method>,
    options?: AcpRequestOptions<AcpResult<Method>>,
  ): Promise<AcpResult<Method>>;
  notify(method: string, params: unknown): void;
  /** Resumes reading after `admitFrame` has returned false. */
  resume(): void;
  /** Says that the agent is gone: what it wrote is still delivered, and then the connection ends. */
  drain(): void;
  /** The last 8 KiB of stderr. It can hold secrets. */
  diagnostics(): { readonly stderr: string };
  /** Rejects all pending requests, and removes every listener from the streams. */
  dispose(): void;
  /** Never rejects. */
  readonly closed: Promise<AcpClientClosure>;
}

/** Speaks ACP over a pair of streams. A message that breaks the protocol or a limit ends the connection for good. */
export function createAcpClient(options: AcpClientOptions): AcpClient {
  const settings = resolveClientOptions(options);
  const closed = deferred<AcpClientClosure>();
  let ending: AcpTransportError | undefined;

  const writer = new FrameWriter(settings, onFailure);
  const check = settings.parsing === 'tolerant' ? repairingCheck(report) : findSchemaProblem;
  const outgoing = new OutgoingRequests(settings, writer, check);
  const incoming = new IncomingRequests(settings, writer);
  const router = new Router(settings, { outgoing, incoming, check, report, onFailure });
  const reader = new FrameReader(settings, { onLine: router.route.bind(router), onFailure });
  const stderr = keepStderrTail(settings.stderr, settings.onDiagnostic);
  const drain = (): void => reader.drain();
  settings.stdin.on('error', drain).on('close', drain);

  function end(error: AcpTransportError, closure: AcpClientClosure): void {
    if (ending) return;
    ending = error;
    reader.detach();
    closed.resolve(closure);
    try {
      if (closure.kind !== 'disposed') settings.onFatalError?.(error);
    } finally {
      outgoing.failAll(error);
      incoming.abortAll(error);
    }
  }

  function report(oddity: string): void {
    const text = `The agent ${oddity}.`;
    settings.onDiagnostic?.({ kind: 'tolerated', text });
    settings.onTolerated?.(text);
  }

  function onFailure(cause: unknown): void {
    const error =
      cause instanceof AcpTransportError
        ? cause
        : new AcpTransportError('acp_handler_failed', `A handler in the host failed: ${messageOf(cause)}`, { cause });
    end(error, { kind: error.code === 'acp_peer_closed' ? 'peer_closed' : 'fatal', error });
  }

  return {
    request: (method, params, requestOptions = {}) =>
      (ending
        ? Promise.reject(ending)
        : outgoing.send(method, params, requestOptions as AcpRequestOptions)) as Promise<never>,
    notify(method, params) {
      if (ending) throw ending;
      writer.write(writer.encode({ jsonrpc: '2.0', method, params }));
    },
    resume: () => reader.resume(),
    drain,
    diagnostics: () => ({ stderr: stderr.read() }),
    dispose() {
      end(new AcpTransportError('acp_client_disposed', 'The connection was closed by the host.'), { kind: 'disposed' });
      stderr.detach();
      settings.stdin.off('error', drain).off('close', drain);
    },
    closed: closed.promise,
  };
}

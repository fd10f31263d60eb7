import { isAbsolute } from 'node:path';
import { withDeadline } from '../../support/deadline.js';
import { codeOf } from '../../support/errors.js';
import { AcpRpcError, RPC_CODES } from '../../transport/errors.js';
import { hostTimeout } from '../errors.js';
import type { AcpProviderLimits } from '../limits.js';
import type { Awaitable } from './contracts.js';

/** Runs host callbacks for the agent. One that ignores its signal counts against the limit until it settles. */
export class HostCalls {
  readonly #limits: AcpProviderLimits;
  readonly #capacity: number;
  #running = 0;

  constructor(limits: AcpProviderLimits, capacity: number = limits.maxPendingRequests) {
    this.#limits = limits;
    this.#capacity = capacity;
  }

  run<T>(signals: readonly AbortSignal[], call: (signal: AbortSignal) => Awaitable<T>): Promise<T> {
    return this.#run(signals, call, hostTimeout(this.#limits.hostOperationTimeoutMs, 'A host callback'));
  }

  /** For a wait on a person or a command, which only its signals can end. */
  wait<T>(signals: readonly AbortSignal[], call: (signal: AbortSignal) => Awaitable<T>): Promise<T> {
    return this.#run(signals, call, undefined);
  }

  async #run<T>(
    signals: readonly AbortSignal[],
    call: (signal: AbortSignal) => Awaitable<T>,
    timeout: ReturnType<typeof hostTimeout> | undefined,
  ): Promise<T> {
    if (this.#running >= this.#capacity) throw atCapacity('requests');
    return withDeadline({ signals, timeout }, async (signal) => {
      this.#running++;
      try {
        return await call(signal);
      } finally {
        this.#running--;
      }
    }).catch(rethrowForAgent);
  }
}

export function rethrowForAgent(error: unknown): never {
  throw codeOf(error) === 'ENOENT' ? new AcpRpcError(RPC_CODES.resourceNotFound, 'Resource not found') : error;
}

export function atCapacity(what: string): AcpRpcError {
  return new AcpRpcError(RPC_CODES.internal, `Too many ${what} are open`);
}

export function invalidParams(message: string): AcpRpcError {
  return new AcpRpcError(RPC_CODES.invalidParams, message);
}

export function assertAbsolute(path: string): void {
  if (!isAbsolute(path) || path.includes('\0')) throw invalidParams('The path must be absolute');
}

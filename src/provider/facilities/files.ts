import { dirname } from 'node:path';
import type * as acp from '@agentclientprotocol/sdk';
import { AcpRpcError, RPC_CODES } from '../../transport/errors.js';
import type { AcpReverseRequest } from '../../transport/methods.js';
import type { SessionScope } from '../session/scope.js';
import type { AcpWriteTextFileRequest } from './contracts.js';
import { assertAbsolute, type HostCalls, invalidParams } from './host-calls.js';

type Place = Pick<AcpWriteTextFileRequest, 'path' | 'sandboxed' | 'additionalDirectories'> & {
  workingDirectory?: string;
};

/** Passes the agent's file requests to the host's callbacks. */
export class Files {
  readonly #scope: SessionScope;
  readonly #calls: HostCalls;

  constructor(scope: SessionScope, calls: HostCalls) {
    this.#scope = scope;
    this.#calls = calls;
  }

  async read({
    params,
    signal: withdrawn,
  }: AcpReverseRequest<acp.ReadTextFileRequest>): Promise<acp.ReadTextFileResponse> {
    const { lifetime, settings } = this.#scope;
    const { path, line, limit } = params;
    const maxBytes = settings.limits.maxFileBytes;
    assertAbsolute(path);
    const place = this.#scope.connection.confinement ? await this.#confine(path, 'read') : { path };
    const content = await this.#calls.run([withdrawn, lifetime], (signal) =>
      settings.host.readTextFile?.({
        ...this.#context,
        ...place,
        signal,
        maxBytes,
        // Lines count from 1, but the schema allows 0.
        line: line || undefined,
        limit: limit ?? undefined,
      }),
    );
    if (typeof content !== 'string') throw new TypeError('host.readTextFile must return a string.');
    if (Buffer.byteLength(content) > maxBytes) {
      throw new AcpRpcError(RPC_CODES.internal, `The content is larger than ${maxBytes} bytes; read fewer lines`);
    }
    return { content };
  }

  async write({
    params,
    signal: withdrawn,
  }: AcpReverseRequest<acp.WriteTextFileRequest>): Promise<acp.WriteTextFileResponse> {
    const { lifetime, settings } = this.#scope;
    const { path, content } = params;
    const maxBytes = settings.limits.maxFileBytes;
    assertAbsolute(path);
    if (Buffer.byteLength(content) > maxBytes) throw invalidParams(`The content is larger than ${maxBytes} bytes`);
    const place = this.#scope.connection.confinement ? await this.#confine(path, 'write') : { path };
    await this.#calls.run([withdrawn, lifetime], (signal) =>
      settings.host.writeTextFile?.({ ...this.#context, ...place, signal, content }),
    );
    return {};
  }

  get #context(): SessionScope['identity'] & { additionalDirectories?: readonly string[] } {
    const { identity, settings } = this.#scope;
    const { additionalDirectories } = settings;
    return additionalDirectories.length > 0 ? { ...identity, additionalDirectories } : identity;
  }

  /** The host's callbacks run outside the sandbox, so its rules are applied here. */
  async #confine(path: string, access: 'read' | 'write'): Promise<Place> {
    const { confinement } = this.#scope.connection;
    const real = await confinement?.locate(path, access);
    if (!real) throw invalidParams(`The sandbox does not let the agent ${access} this path`);
    const copy = confinement?.copy;
    if (!copy) return { path: real, sandboxed: true };
    // The callbacks get the copy's folders. A file of an overlay lies outside those, in one of its layers.
    const { workingDirectory, additionalDirectories = [] } = this.#context;
    const isInLayer = copy.overlayAt(await copy.follow(path)) !== undefined;
    return {
      path: real,
      sandboxed: true,
      workingDirectory: copy.toCopy(workingDirectory),
      additionalDirectories: [...additionalDirectories.map(copy.toCopy), ...(isInLayer ? [dirname(real)] : [])],
    };
  }
}

import type * as acp from '@agentclientprotocol/sdk';
import * as z from 'zod';
import { ignore } from '../../support/cleanup.js';
import { lastBytes } from '../../support/text.js';
import type { AcpReverseRequest } from '../../transport/methods.js';
import type { SessionScope } from '../session/scope.js';
import type { AcpTerminalLease, AcpTerminalOutput } from './contracts.js';
import { assertAbsolute, atCapacity, HostCalls, invalidParams, rethrowForAgent } from './host-calls.js';
import { type Held, Leases } from './leases.js';

type TerminalRequest = AcpReverseRequest<{ readonly terminalId: string }>;

interface Terminal extends Held<AcpTerminalLease> {
  readonly outputByteLimit: number;
  releasing: boolean;
}

const DEFAULT_OUTPUT_BYTES = 64 * 2 ** 10;
const MAX_OUTPUT_BYTES = 2 ** 20;
/** A tool may name a terminal after its release, so a few last outputs are kept. */
const KEPT_SNAPSHOTS = 16;

const exitSchema = z.object({ exitCode: z.uint32().nullish(), signal: z.string().nullish() });
const outputSchema = z.object({ output: z.string(), truncated: z.boolean(), exitStatus: exitSchema.optional() });

/** The host terminals of one session. A handle means nothing outside it. */
export class Terminals {
  readonly #scope: SessionScope;
  readonly #calls: HostCalls;
  readonly #waits: HostCalls;
  readonly #leases: Leases;
  readonly #terminals = new Map<string, Terminal>();
  readonly #snapshots = new Map<string, AcpTerminalOutput>();
  readonly #onSnapshot: (terminalId: string, bytes: number) => void;

  constructor(scope: SessionScope, calls: HostCalls, onSnapshot: (terminalId: string, bytes: number) => void) {
    const { limits } = scope.settings;
    this.#scope = scope;
    this.#calls = calls;
    // Waits for exit have their own limit, so that they cannot block the kill request that would end them.
    this.#waits = new HostCalls(limits, limits.maxHostTerminals + limits.maxPendingRequests);
    this.#leases = new Leases(limits.hostOperationTimeoutMs);
    this.#onSnapshot = onSnapshot;
  }

  async create({
    params,
    signal: withdrawn,
  }: AcpReverseRequest<acp.CreateTerminalRequest>): Promise<acp.CreateTerminalResponse> {
    const { identity, lifetime, settings } = this.#scope;
    const { command, args = [], env = [], cwd } = params;
    if (typeof cwd === 'string') assertAbsolute(cwd);
    if (this.#leases.size >= settings.limits.maxHostTerminals) throw atCapacity('terminals');
    const outputByteLimit = Math.min(params.outputByteLimit ?? DEFAULT_OUTPUT_BYTES, MAX_OUTPUT_BYTES);
    const variables = Object.fromEntries(env.map(({ name, value }) => [name, value]));
    const request = { ...identity, command, args, env: variables, cwd: cwd ?? undefined, outputByteLimit };

    const held = await this.#leases
      .acquire(
        'a terminal',
        [withdrawn, lifetime],
        (signal) => settings.host.createTerminal?.({ ...request, signal }) as AcpTerminalLease,
      )
      .catch(rethrowForAgent);
    if (![held.lease.output, held.lease.waitForExit, held.lease.kill].every((member) => typeof member === 'function')) {
      await held.release();
      throw new TypeError('A terminal needs output, waitForExit, kill and release.');
    }
    const terminalId = crypto.randomUUID();
    this.#terminals.set(terminalId, { ...held, outputByteLimit, releasing: false });
    return { terminalId };
  }

  async output(request: TerminalRequest): Promise<acp.TerminalOutputResponse> {
    return this.#snapshot(request, this.#find(request));
  }

  async waitForExit(request: TerminalRequest): Promise<acp.WaitForTerminalExitResponse> {
    const terminal = this.#find(request);
    const exit = await this.#waits.wait([request.signal, this.#scope.lifetime], (signal) =>
      terminal.lease.waitForExit(signal),
    );
    if (!terminal.releasing) await this.#snapshot(request, terminal).catch(ignore);
    return exitSchema.parse(exit);
  }

  async kill(request: TerminalRequest): Promise<acp.KillTerminalResponse> {
    const { lease } = this.#find(request);
    await this.#calls.run([request.signal, this.#scope.lifetime], (signal) => lease.kill(signal));
    return {};
  }

  async release(request: TerminalRequest): Promise<acp.ReleaseTerminalResponse> {
    const { terminalId } = request.params;
    const terminal = this.#terminals.get(terminalId) ?? this.#find(request);
    if (!terminal.releasing) {
      terminal.releasing = true;
      await this.#snapshot(request, terminal).catch(ignore);
    }
    await terminal.release();
    this.#terminals.delete(terminalId);
    return {};
  }

  lastOutput(terminalId: string): AcpTerminalOutput | undefined {
    return this.#snapshots.get(terminalId);
  }

  releaseAll(): Promise<void> {
    this.#terminals.clear();
    this.#snapshots.clear();
    return this.#leases.releaseAll();
  }

  #find({ params }: TerminalRequest): Terminal {
    const terminal = this.#terminals.get(params.terminalId);
    if (!terminal || terminal.releasing) throw invalidParams('Unknown terminal');
    return terminal;
  }

  async #snapshot({ params, signal: withdrawn }: TerminalRequest, terminal: Terminal): Promise<AcpTerminalOutput> {
    const reported = outputSchema.parse(
      await this.#calls.run([withdrawn, this.#scope.lifetime], (signal) => terminal.lease.output(signal)),
    );
    const output = lastBytes(reported.output, terminal.outputByteLimit);
    const snapshot = { ...reported, output, truncated: reported.truncated || output !== reported.output };
    this.#snapshots.delete(params.terminalId);
    this.#snapshots.set(params.terminalId, snapshot);
    for (const terminalId of [...this.#snapshots.keys()].slice(0, -KEPT_SNAPSHOTS)) this.#snapshots.delete(terminalId);
    this.#onSnapshot(params.terminalId, output.length);
    return snapshot;
  }
}

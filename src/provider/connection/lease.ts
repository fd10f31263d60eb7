import type { Readable, Writable } from 'node:stream';
import type { AgentInstanceId } from '../../protocol/ids.js';
import { ignore } from '../../support/cleanup.js';
import type { ExitStatus } from '../../support/errors.js';
import { AcpProviderConnectionError } from '../errors.js';
import type { Awaitable } from '../facilities/contracts.js';

/** The streams of one agent, fresh and used by nothing else. */
export type AcpConnectionLease = {
  /** The agent's input, which the provider writes to. */
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr?: Readable;
  /** If the agent is a process: how it ended, for error messages. */
  readonly exited?: Promise<ExitStatus>;
  /** Says why the streams have ended, if the lease knows more than that they have. */
  describeLoss?(): string | undefined;
} & (
  | { readonly ownership: 'owned'; release(): Awaitable<unknown> }
  /** The provider only removes its listeners; the streams stay yours to close. */
  | { readonly ownership: 'borrowed' }
);

export type OwnedLease = Extract<AcpConnectionLease, { ownership: 'owned' }>;

/** Called once for each connection. It must honour `signal`, and owns its work until it returns. */
export type AcpConnectionFactory = (context: {
  readonly instanceId: AgentInstanceId;
  readonly signal: AbortSignal;
}) => Awaitable<AcpConnectionLease>;

/** No lease or stream may serve two connections, even of two drivers. */
const seen = new WeakSet<object>();

/** Returns the function that gives a lease back. A lease that is already in use is its first user's to release. */
export function releaserOf(lease: AcpConnectionLease): () => Awaitable<unknown> {
  return lease?.ownership === 'owned' && typeof lease.release === 'function' && !seen.has(lease)
    ? () => lease.release()
    : ignore;
}

export function claimLease(lease: AcpConnectionLease): void {
  const streams = [lease?.stdin, lease?.stdout, ...(lease?.stderr ? [lease.stderr] : [])];
  const owned = lease?.ownership === 'owned' && typeof lease.release === 'function';
  if (!(owned || lease?.ownership === 'borrowed') || streams.some((stream) => typeof stream?.on !== 'function')) {
    const message =
      "createConnection must return stdin, stdout and an ownership of 'borrowed', or of 'owned' with release.";
    throw new AcpProviderConnectionError('acp_provider_invalid_lease', message);
  }
  if (streams.some((stream) => seen.has(stream))) {
    throw new AcpProviderConnectionError(
      'acp_provider_stream_reused',
      'createConnection must return fresh streams each time.',
    );
  }
  for (const claimed of [lease, ...streams]) seen.add(claimed);
  // Releasing can make a stream fail after the client has let go of it.
  if (owned) for (const stream of streams) stream.on('error', ignore);
}

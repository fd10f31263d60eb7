import { finished } from 'node:stream';
import type { Code } from '../../support/codes.js';
import { settlesWithin } from '../../support/deadline.js';
import { deferred } from '../../support/deferred.js';
import type { ExitStatus } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import type { AcpClient } from '../../transport/client.js';
import type { AcpSkipReason } from '../../transport/diagnostics.js';
import { AcpProviderConnectionError } from '../errors.js';
import type { AcpConnectionLease } from './lease.js';

const EXIT_STATUS_WAIT_MS = 500;

/** A pipe closes a moment before the exit status and the last of stderr arrive, and those say why. */
export async function describePeerLoss(
  lease: AcpConnectionLease,
  client: AcpClient,
  agentName: string,
): Promise<AcpProviderConnectionError> {
  let exitStatus: ExitStatus | undefined;
  if (lease.exited) {
    const exited = lease.exited.then((status) => {
      exitStatus = status;
    });
    const stderrEnded = deferred<unknown>();
    const stopListening = lease.stderr && finished(lease.stderr, { writable: false }, stderrEnded.resolve);
    await settlesWithin(Promise.allSettled([exited, lease.stderr && stderrEnded.promise]), EXIT_STATUS_WAIT_MS);
    stopListening?.();
  }
  const message = lease.describeLoss?.() ?? `${agentName} ${describeExit(exitStatus)}.`;
  return new AcpProviderConnectionError('acp_provider_peer_closed', message, { exitStatus, ...client.diagnostics() });
}

function describeExit(status: ExitStatus | undefined): string {
  if (status?.signal) return `was ended by ${status.signal}`;
  return status?.exitCode === undefined ? 'closed its connection' : `exited with code ${status.exitCode}`;
}

/** The warning for something that the transport left out. An unknown notification was never output, and gets none. */
export function describeSkip(
  reason: AcpSkipReason,
  updateKind = '',
): [code: Code<'warning'>, message: string] | undefined {
  if (reason === 'not_json_rpc')
    return ['output_skipped', 'The agent wrote text to stdout that is not ACP, which was skipped.'];
  if (reason === 'invalid_update')
    return ['update_skipped', `An invalid update of kind ${quote(updateKind)} was skipped.`];
  if (reason === 'invalid_field')
    return ['update_skipped', `The agent sent invalid ${quote(updateKind)}, which was left out of its message.`];
  if (reason === 'unknown_update')
    return ['update_unmapped', `The agent's updates of kind ${quote(updateKind)} are not shown.`];
  return undefined;
}

import { quote } from '../../support/text.js';
import { AcpRpcError } from '../../transport/errors.js';
import { AcpProviderSessionError } from '../errors.js';
import type { SessionScope } from './scope.js';

/**
 * Signs in with `signInMethod` if that is what the opening lacked, and throws otherwise. It waits for the refusal
 * because `authenticate` may replace a stored login.
 */
export async function signInAfterRefusal(
  refusal: unknown,
  { connection, settings, interactionScope }: Pick<SessionScope, 'connection' | 'settings'> & Partial<SessionScope>,
  signal: AbortSignal | undefined,
): Promise<void> {
  const { signInMethod: methodId, limits } = settings;
  const needsSignIn = refusal instanceof AcpProviderSessionError && refusal.code === 'acp_authentication_required';
  if (!needsSignIn || methodId === undefined) throw refusal;

  const stillRefused = (reason: string): Error =>
    new AcpProviderSessionError('acp_authentication_required', `${refusal.message} ${reason}`, {
      error: refusal.error,
      ...connection.client.diagnostics(),
    });
  const offered = connection.negotiated.authenticationMethods.filter(({ type }) => type === 'agent');
  if (!offered.some(({ id }) => id === methodId)) {
    const ids = offered.map(({ id }) => quote(id)).join(', ') || 'none';
    throw stillRefused(`It has no sign-in method ${quote(methodId)}. It offers: ${ids}.`);
  }

  const ms = limits.authenticationTimeoutMs;
  const error = (): Error =>
    stillRefused(`Signing in with ${quote(methodId)} took more than ${ms} ms (limits.authenticationTimeoutMs).`);
  try {
    await connection.control('authenticate', { methodId }, { scope: interactionScope, signal, timeout: { ms, error } });
  } catch (thrown) {
    throw thrown instanceof AcpRpcError ? stillRefused(`Signing in with ${quote(methodId)} failed.`) : thrown;
  }
}

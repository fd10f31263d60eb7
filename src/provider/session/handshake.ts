import { setTimeout as sleep } from 'node:timers/promises';
import type { SessionNotification } from '@agentclientprotocol/sdk';
import { untilAborted } from '../../support/deadline.js';
import { formatBytes } from '../../support/text.js';
import { AcpRpcError, RPC_CODES } from '../../transport/errors.js';
import type { ConnectionUser } from '../connection/routes.js';
import { AcpProviderSessionError } from '../errors.js';
import { AcpSession } from './acp-session.js';
import type { McpServers } from './mcp-servers.js';
import type { SessionScope } from './scope.js';

/** Some agents answer `session/load` first and replay afterwards. */
const LATE_HISTORY_QUIET_MS = 250;
const NOT_HISTORY = new Set(['usage_update', 'session_info_update', 'notice']);

export interface Handshake {
  readonly scope: Omit<SessionScope, 'nativeId' | 'lifetime'>;
  readonly mcpServers: McpServers;
  readonly signal: AbortSignal;
  /** Called as soon as there is a session to clean up. */
  adopt(session: AcpSession): void;
}

/** Sends `session/new`. What the agent says before it has named the session is kept until then. */
export async function createNativeSession(handshake: Handshake): Promise<{ session: AcpSession; nativeId: string }> {
  const { scope, signal, adopt } = handshake;
  const { connection, settings } = scope;
  const early: [SessionNotification, number][] = [];
  let earlyBytes = 0;
  let session!: AcpSession;

  connection.attach(
    beforeOpen((notification, bytes) => {
      earlyBytes += bytes;
      if (earlyBytes <= settings.limits.maxQueuedBytes || early.length === 0) early.push([notification, bytes]);
      else {
        const message = `The agent sent more than ${formatBytes(settings.limits.maxQueuedBytes)} before the session opened (limits.maxQueuedBytes).`;
        connection.fail(new AcpProviderSessionError('acp_session_queue_full', message));
      }
    }),
  );
  const opened = await connection.control('session/new', openingParams(handshake), {
    scope: scope.interactionScope,
    signal,
    onResult(result) {
      session = new AcpSession({ ...scope, nativeId: result.sessionId });
      adopt(session);
      connection.attach(session);
      for (const [notification, bytes] of early.splice(0)) session.onUpdate(notification, bytes);
      session.configuration.observeOpening(result);
    },
  });
  await waitForQuiet(handshake, settings.dialect.quietAfterOpeningMs);
  await checkOpening(handshake, opened);
  return { session, nativeId: opened.sessionId };
}

/** Sends `session/resume`, or else `session/load`. */
export async function resumeNativeSession(handshake: Handshake, nativeId: string): Promise<AcpSession> {
  const { connection, settings } = handshake.scope;
  const { resumeSession, loadSession } = connection.negotiated;
  if (!resumeSession) return reopen(handshake, nativeId, 'session/load');
  try {
    return await reopen(handshake, nativeId, 'session/resume');
  } catch (error) {
    // Some agents resume only what the same process still has in memory.
    const isRefusal = error instanceof AcpRpcError && error.code !== RPC_CODES.authenticationRequired;
    if (!settings.tolerant || !loadSession || !isRefusal) throw error;
    const session = await reopen(handshake, nativeId, 'session/load');
    connection.tolerate('refused session/resume for a conversation that session/load then found');
    return session;
  }
}

/** History is counted and discarded; settings and commands are kept. */
async function reopen(
  handshake: Handshake,
  nativeId: string,
  method: 'session/resume' | 'session/load',
): Promise<AcpSession> {
  const { scope, signal, adopt } = handshake;
  const { connection, settings } = scope;
  const { maxHistoryMessages, maxHistoryBytes } = settings.limits;
  const session = new AcpSession({ ...scope, nativeId });
  const history = { messages: 0, bytes: 0, replayed: false };
  let mayFollow = false;

  connection.attach(
    beforeOpen(({ sessionId, update }, bytes) => {
      if (sessionId === nativeId && !session.observeMetadata(update)) {
        history.replayed ||= !NOT_HISTORY.has(update.sessionUpdate);
      }
      history.bytes += bytes;
      if (++history.messages <= maxHistoryMessages && history.bytes <= maxHistoryBytes) return;
      const message = `The history has more than ${maxHistoryMessages} messages or ${formatBytes(maxHistoryBytes)} (limits.maxHistoryMessages, limits.maxHistoryBytes).`;
      connection.fail(new AcpProviderSessionError('acp_history_limit_exceeded', message));
    }),
  );
  const opened = await connection.control(
    method,
    { sessionId: nativeId, ...openingParams(handshake) },
    {
      scope: scope.interactionScope,
      signal,
      onResult(result) {
        adopt(session);
        mayFollow = method === 'session/load' && !history.replayed;
        if (!mayFollow) connection.attach(session);
        session.configuration.observeOpening(result);
      },
    },
  );
  if (mayFollow) {
    await waitForQuiet(handshake, LATE_HISTORY_QUIET_MS);
    connection.attach(session);
  }
  await waitForQuiet(handshake, settings.dialect.quietAfterOpeningMs);
  await checkOpening(handshake, opened);
  return session;
}

async function checkOpening({ scope, signal }: Handshake, result: object): Promise<void> {
  await scope.settings.dialect.checkOpening?.({
    cwd: scope.identity.workingDirectory,
    result: { ...result },
    async request(method, params) {
      try {
        return await scope.connection.control(method, params, { signal });
      } catch (error) {
        if (error instanceof AcpRpcError) return undefined;
        throw error;
      }
    },
  });
}

function openingParams({ scope, mcpServers }: Handshake): {
  cwd: string;
  mcpServers: McpServers;
  _meta?: Record<string, unknown>;
} {
  return { cwd: scope.identity.workingDirectory, mcpServers, _meta: scope.settings.dialect.sessionMeta };
}

/** Until a session is open, the agent gets no approval, file or terminal. */
function beforeOpen(onUpdate: ConnectionUser['onUpdate']): ConnectionUser {
  return { onUpdate, admits: () => true, sessionFor: () => undefined };
}

async function waitForQuiet({ scope: { connection }, signal }: Handshake, quietMs = 0): Promise<void> {
  for (let seen = -1; quietMs > 0 && seen !== connection.updateCount; ) {
    seen = connection.updateCount;
    await untilAborted(sleep(quietMs, undefined, { signal }), signal);
  }
}

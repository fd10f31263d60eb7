import { setTimeout as sleep } from 'node:timers/promises';
import type { NewSessionRequest, SessionNotification } from '@agentclientprotocol/sdk';
import { ignore } from '../../support/cleanup.js';
import { untilAborted } from '../../support/deadline.js';
import { isRecord } from '../../support/options.js';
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

type ReopeningMethod = 'session/resume' | 'session/load';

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
  await checkOpening(handshake, opened.sessionId, opened);
  return { session, nativeId: opened.sessionId };
}

/** Sends `session/resume` or `session/load`. Only the second replays the history, so it comes first if that is wanted. */
export async function resumeNativeSession(handshake: Handshake, nativeId: string): Promise<AcpSession> {
  const { connection, settings } = handshake.scope;
  const { resumeSession, loadSession } = connection.negotiated;
  const methods: ReopeningMethod[] = [];
  if (resumeSession) methods.push('session/resume');
  if (loadSession) methods.push('session/load');
  const [first = 'session/load', second] = settings.onReplay ? methods.reverse() : methods;
  try {
    return await reopen(handshake, nativeId, first);
  } catch (error) {
    // Some agents resume only what the same process still has in memory.
    const isRefusal = error instanceof AcpRpcError && error.code !== RPC_CODES.authenticationRequired;
    if (!settings.tolerant || !second || !isRefusal) throw error;
    const session = await reopen(handshake, nativeId, second);
    connection.tolerate(`refused ${first} for a conversation that ${second} then found`);
    return session;
  }
}

/** Has the agent copy a conversation, and then opens the copy as any stored one. That gives its history too. */
export async function forkNativeSession(
  handshake: Handshake,
  originalId: string,
): Promise<{ session: AcpSession; nativeId: string }> {
  const { scope, signal } = handshake;
  const { connection } = scope;
  connection.attach(beforeOpen(ignore));
  const params = { sessionId: originalId, ...openingParams(handshake) };
  const result = await connection.control('session/fork', params, { scope: scope.interactionScope, signal });
  const nativeId = isRecord(result) ? result.sessionId : undefined;
  if (typeof nativeId !== 'string' || nativeId === originalId)
    throw new AcpProviderSessionError('acp_session_open_failed', 'The agent gave the fork no ID of its own.');
  return { session: await resumeNativeSession(handshake, nativeId), nativeId };
}

/** History is counted, and discarded unless the host wants it. Settings and commands are kept. */
async function reopen(handshake: Handshake, nativeId: string, method: ReopeningMethod): Promise<AcpSession> {
  const { scope, signal, adopt } = handshake;
  const { connection, settings } = scope;
  const { maxHistoryMessages, maxHistoryBytes } = settings.limits;
  const session = new AcpSession({ ...scope, nativeId }, { continues: true });
  const replay = session.startReplay();
  const history = { messages: 0, bytes: 0, replayed: false };
  let mayFollow = false;

  connection.attach(
    beforeOpen(({ sessionId, update }, bytes) => {
      if (sessionId === nativeId && !session.observeMetadata(update)) {
        history.replayed ||= !NOT_HISTORY.has(update.sessionUpdate);
        replay?.receive(update, bytes);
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
  replay?.finish();
  if (replay && !history.replayed)
    session.warn('history_unavailable', 'The agent replayed nothing, so the transcript starts here.');
  await waitForQuiet(handshake, settings.dialect.quietAfterOpeningMs);
  await checkOpening(handshake, nativeId, opened);
  return session;
}

async function checkOpening({ scope, signal }: Handshake, sessionId: string, result: object): Promise<void> {
  const { agent } = scope.connection.negotiated;
  await scope.settings.dialect.checkOpening?.({
    agent: { reportedName: agent?.name, version: agent?.version },
    cwd: scope.identity.workingDirectory,
    sessionId,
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

function openingParams({ scope, mcpServers }: Handshake): NewSessionRequest {
  const { dialect, instructions: text, additionalDirectories: folders } = scope.settings;
  const { takes } = scope.connection.negotiated;
  return {
    cwd: scope.identity.workingDirectory,
    mcpServers,
    ...(takes.instructions && text !== '' && { systemPrompt: { mode: 'append', content: [{ type: 'text', text }] } }),
    ...(takes.additionalDirectories && folders.length > 0 && { additionalDirectories: [...folders] }),
    _meta: dialect.sessionMeta,
  };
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

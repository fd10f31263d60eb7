import { resolve } from 'node:path';
import type { SessionInfo } from '@agentclientprotocol/sdk';
import { safeParseAgentSessionBinding } from '../protocol/ids.js';
import type { AgentProviderAccount, AgentStoredConversation } from '../runtime/contracts.js';
import { AcpRpcError, RPC_CODES } from '../transport/errors.js';
import type { AcpParams, AcpResult } from '../transport/methods.js';
import type { Connection } from './connection/connection.js';
import type { ConnectionPool } from './connection/pool.js';
import { detailOf } from './detail.js';
import { AcpProviderSessionError, classifyRpcError, hostTimeout } from './errors.js';
import type { InstanceUsers } from './instance-users.js';
import { signInAfterRefusal } from './session/sign-in-after-refusal.js';
import { shortTitle } from './session/title.js';

const MAX_PAGES = 1000;
const MAX_CONVERSATIONS = 100_000;

type Ask = <Method extends string>(method: Method, params: AcpParams<Method>) => Promise<AcpResult<Method>>;

/** Lists and deletes conversations, and signs out. Each call has a connection of its own. */
export function accountOf(pool: ConnectionPool, users: InstanceUsers): AgentProviderAccount {
  const { listSessions, deleteSession, logout, forkSession, loadSession, resumeSession } = pool.negotiated;

  async function connected<Result>(
    signal: AbortSignal | undefined,
    work: (ask: Ask) => Promise<Result>,
  ): Promise<Result> {
    let taken: Connection | undefined;
    const leave = users.add('session', async () => taken?.close());
    try {
      const connection = await pool.take(signal, (adopted) => {
        taken = adopted;
      });
      return await work(askingOn(connection, pool, signal));
    } finally {
      await leave();
    }
  }

  const account: AgentProviderAccount = { forks: forkSession && (loadSession || resumeSession) };
  if (listSessions)
    account.listConversations = ({ workingDirectory, signal }) =>
      connected(signal, (ask) => listAll(ask, workingDirectory));
  if (deleteSession) {
    account.deleteConversation = ({ binding, signal }) =>
      connected(signal, async (ask) => void (await ask('session/delete', { sessionId: binding.conversationId })));
  }
  if (logout) account.signOut = (input) => connected(input?.signal, async (ask) => void (await ask('logout', {})));
  return account;
}

function askingOn(connection: Connection, { settings }: ConnectionPool, signal: AbortSignal | undefined): Ask {
  const once: Ask = async (method, params) => {
    const timeout = hostTimeout(settings.limits.hostOperationTimeoutMs, method);
    try {
      return await connection.control(method, params, { signal, timeout });
    } catch (thrown) {
      if (!(thrown instanceof AcpRpcError)) throw thrown;
      const error = classifyRpcError(thrown, method, settings.dialect);
      const cause = thrown.code === RPC_CODES.resourceNotFound ? 'It has no such conversation.' : error.message;
      const code = error.category === 'authentication' ? 'acp_authentication_required' : 'acp_account_request_failed';
      throw new AcpProviderSessionError(code, `The agent refused ${method}. ${cause}`, {
        error,
        ...detailOf([thrown.message, thrown.data], settings),
      });
    }
  };
  return (method, params) =>
    once(method, params).catch(async (refusal: unknown) => {
      await signInAfterRefusal(refusal, { connection, settings }, signal);
      return once(method, params);
    });
}

async function listAll(ask: Ask, cwd: string): Promise<AgentStoredConversation[]> {
  const found = new Map<string, AgentStoredConversation>();
  const cursors = new Set<string>();
  for (let cursor: string | undefined; ; ) {
    const { sessions, nextCursor } = await ask('session/list', { cwd, cursor });
    // Some agents ignore the folder in the request.
    for (const conversation of sessions.filter((info) => resolve(info.cwd) === cwd).flatMap(toConversation)) {
      if (!found.has(conversation.binding.conversationId)) found.set(conversation.binding.conversationId, conversation);
    }
    if (!nextCursor || cursors.has(nextCursor)) return [...found.values()];
    if (cursors.size >= MAX_PAGES || found.size > MAX_CONVERSATIONS) {
      const message = `The agent lists more than ${MAX_PAGES} pages or ${MAX_CONVERSATIONS} conversations for this folder. Delete some with its own program.`;
      throw new AcpProviderSessionError('acp_history_limit_exceeded', message);
    }
    cursors.add(nextCursor);
    cursor = nextCursor;
  }
}

function toConversation({ sessionId, title, updatedAt }: SessionInfo): AgentStoredConversation[] {
  const binding = safeParseAgentSessionBinding({ conversationId: sessionId });
  if (!binding.success) return [];
  const time = new Date(updatedAt ?? Number.NaN);
  return [
    {
      binding: binding.data,
      title: shortTitle(title),
      updatedAt: Number.isNaN(time.getTime()) ? undefined : time.toISOString(),
    },
  ];
}

import type * as acp from '@agentclientprotocol/sdk';
import type { Code } from '../../support/codes.js';
import type { AcpReverseRequest, AcpReverseRequestHandlers } from '../../transport/methods.js';
import type { AcpHostFacilities } from '../facilities/contracts.js';
import { invalidParams } from '../facilities/host-calls.js';
import type { Authority, Interactions } from '../facilities/interactions.js';
import { NOT_APPROVED } from '../requests/approval.js';

type Serves<Method extends keyof AcpReverseRequestHandlers> = NonNullable<AcpReverseRequestHandlers[Method]>;

/** What an open session does for the agent. */
export interface BoundSession {
  askApproval(
    request: AcpReverseRequest<acp.RequestPermissionRequest>,
  ): acp.RequestPermissionResponse | Promise<acp.RequestPermissionResponse>;
  /** Present while a turn is active. */
  readonly authority: Authority | undefined;
  readonly files: { read: Serves<'fs/read_text_file'>; write: Serves<'fs/write_text_file'> };
  readonly terminals: {
    create: Serves<'terminal/create'>;
    output: Serves<'terminal/output'>;
    waitForExit: Serves<'terminal/wait_for_exit'>;
    kill: Serves<'terminal/kill'>;
    release: Serves<'terminal/release'>;
  };
}

/** Whoever has the connection now: an opening, or a session. */
export interface ConnectionUser {
  admits(bytes: number): boolean;
  onUpdate(notification: acp.SessionNotification, bytes: number): void;
  sessionFor(nativeId: string): BoundSession | undefined;
  warn?(code: Code<'warning'>, message: string): void;
  onLost?(error: unknown): void;
}

interface Directory {
  readonly interactions: Interactions;
  sessionFor(nativeId: string): BoundSession | undefined;
  authorityOfRequest(requestId: unknown): Authority | undefined;
}

/** Lets a request through only to the session or the control request that it names, and only to a facility that exists. */
export function routeRequests(host: AcpHostFacilities, directory: Directory): AcpReverseRequestHandlers {
  const bound = ({ params }: AcpReverseRequest<{ sessionId: string }>): BoundSession => {
    const session = directory.sessionFor(params.sessionId);
    if (!session) throw invalidParams('Unknown session');
    return session;
  };
  const terminals: AcpReverseRequestHandlers = {
    'terminal/create': (request) => bound(request).terminals.create(request),
    'terminal/output': (request) => bound(request).terminals.output(request),
    'terminal/wait_for_exit': (request) => bound(request).terminals.waitForExit(request),
    'terminal/kill': (request) => bound(request).terminals.kill(request),
    'terminal/release': (request) => bound(request).terminals.release(request),
  };
  return {
    'session/request_permission': (request) =>
      directory.sessionFor(request.params.sessionId)?.askApproval(request) ?? NOT_APPROVED,
    'elicitation/create': (request) => {
      const { sessionId, requestId } = request.params as { sessionId?: unknown; requestId?: unknown };
      const authority =
        typeof sessionId === 'string'
          ? directory.sessionFor(sessionId)?.authority
          : directory.authorityOfRequest(requestId);
      if (!authority) throw invalidParams('No turn or request of that ID is active');
      return directory.interactions.answer(request, authority);
    },
    'fs/read_text_file': host.readTextFile && ((request) => bound(request).files.read(request)),
    'fs/write_text_file': host.writeTextFile && ((request) => bound(request).files.write(request)),
    ...(host.createTerminal && terminals),
  };
}

import { isAbsolute } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import type * as acp from '@agentclientprotocol/sdk';
import { ignore, settleAll } from '../support/cleanup.js';
import { onAbort, untilAborted } from '../support/deadline.js';
import { quote } from '../support/text.js';
import { type AgentHandlers, AgentSide, RPC_CODES } from '../transport/agent-side.js';
import { type AcpReverseRequest, AcpRpcError } from '../transport/index.js';
import type { Backend } from './backend.js';
import { Editor } from './editor.js';
import { withOffer } from './editor-offer.js';
import { invalidParams, toRpcError } from './errors.js';
import { describeAgent, TERMINAL_SIGN_IN } from './handshake.js';
import { ServedSession } from './served-session.js';
import { Warnings } from './warnings.js';

const MAX_SESSIONS = 1024;

type Opening = AcpReverseRequest<Omit<acp.ResumeSessionRequest, 'sessionId'>>;

/** Is an ACP agent on these streams, until the editor leaves or the signal aborts. Then it ends all that it started. */
export async function serve(backend: Backend, input: Readable, output: Writable, signal: AbortSignal): Promise<void> {
  const server = new Server(backend, input, output);
  const unsubscribe = onAbort(signal, () => server.connection.close());
  const fault = await server.connection.closed.finally(unsubscribe);
  await server.closeSessions();
  if (fault) throw fault;
}

class Server {
  readonly connection: AgentSide;
  readonly #backend: Backend;
  readonly #sessions = new Map<string, ServedSession>();
  readonly #opening = new Map<string, Promise<unknown>>();
  #handshake: { readonly editor: Editor; readonly methodIds: readonly string[] } | undefined;

  constructor(backend: Backend, input: Readable, output: Writable) {
    this.#backend = backend;
    const handlers = withRpcErrors(backend.onError, {
      initialize: (request) => this.#initialize(request),
      authenticate: (request) => this.#authenticate(request),
      'session/new': async (request) => {
        const sessionId = crypto.randomUUID();
        return { sessionId, ...(await this.#open(sessionId, request, 'new')) };
      },
      'session/load': (request) => this.#open(request.params.sessionId, request, 'load'),
      'session/resume': (request) => this.#open(request.params.sessionId, request, 'resume'),
      'session/list': (request) => this.#list(request),
      'session/prompt': ({ params, signal }) => this.#find(params).prompt(params.prompt, signal),
      'session/set_mode': ({ params }) =>
        this.#find(params)
          .setMode(params.modeId)
          .then(() => ({})),
      'session/set_config_option': async ({ params }) => ({
        configOptions: await this.#find(params).configure(params.configId, params.value),
      }),
      'session/close': async ({ params }) => {
        await this.#find(params).close();
        this.#sessions.delete(params.sessionId);
        return {};
      },
    });
    this.connection = new AgentSide({ input, output, handlers, onCancel: (id) => this.#sessions.get(id)?.cancel() });
  }

  async closeSessions(): Promise<void> {
    await Promise.allSettled(this.#opening.values());
    await settleAll([...this.#sessions.values()].map((session) => session.close()));
  }

  #requireHandshake(): { readonly editor: Editor; readonly methodIds: readonly string[] } {
    if (this.#handshake) return this.#handshake;
    throw invalidParams('Call initialize first, and wait for its answer.');
  }

  #find({ sessionId }: { readonly sessionId: string }): ServedSession {
    const session = this.#sessions.get(sessionId);
    if (session) return session;
    throw new AcpRpcError(RPC_CODES.resourceNotFound, `The session ${quote(sessionId)} is not open. Load it first.`);
  }

  async #initialize({ params, signal }: AcpReverseRequest<acp.InitializeRequest>): Promise<acp.InitializeResponse> {
    const editor = new Editor(this.connection, params);
    const response = describeAgent(await this.#backend.inspect(signal), editor.capabilities);
    this.#handshake = { editor, methodIds: response.authMethods?.map(({ id }) => id) ?? [] };
    return response;
  }

  async #authenticate({
    id,
    params: { methodId },
    signal,
  }: AcpReverseRequest<acp.AuthenticateRequest>): Promise<object> {
    const { editor, methodIds } = this.#requireHandshake();
    if (!methodIds.includes(methodId) || methodId === TERMINAL_SIGN_IN)
      throw invalidParams(`${quote(methodId)} is not a sign-in that the agent carries out itself.`);
    await this.#backend.signIn(
      methodId,
      editor.questions(() => ({ requestId: id })),
      signal,
    );
    return {};
  }

  /** An agent lists one folder at a time. With none named, those are the folders of the open sessions, or our own. */
  async #list({ params, signal }: AcpReverseRequest<acp.ListSessionsRequest>): Promise<acp.ListSessionsResponse> {
    this.#requireHandshake();
    if (params.cursor) throw invalidParams('The list has one page, so there is no cursor.');
    const open = [...this.#sessions.values()].map(({ cwd }) => cwd);
    const folders = params.cwd ? [params.cwd] : open.length > 0 ? open : [process.cwd()];
    assertAbsolute(folders);
    const lists: acp.SessionInfo[][] = [];
    for (const cwd of new Set(folders)) lists.push(await this.#backend.list(cwd, signal));
    return { sessions: lists.flat() };
  }

  async #open(sessionId: string, request: Opening, how: 'new' | 'load' | 'resume'): Promise<acp.LoadSessionResponse> {
    const { cwd, additionalDirectories = [], systemPrompt } = request.params;
    assertAbsolute([cwd, ...additionalDirectories]);
    if (systemPrompt) throw invalidParams('A system prompt is not offered here. Use --instructions.');
    if (this.#opening.has(sessionId)) throw invalidParams('That session is being opened already.');
    if (this.#sessions.size + this.#opening.size >= MAX_SESSIONS)
      throw invalidParams(`${MAX_SESSIONS} sessions are open. Close some first.`);
    const opening = this.#start(sessionId, request, how);
    this.#opening.set(sessionId, opening);
    return opening.finally(() => this.#opening.delete(sessionId));
  }

  async #start(id: string, request: Opening, how: 'new' | 'load' | 'resume'): Promise<acp.LoadSessionResponse> {
    const { editor } = this.#requireHandshake();
    const { params, signal } = request;
    const { cwd } = params;
    const backend = this.#backend;
    // Two agents must not write to one conversation.
    const replaced = this.#sessions.get(id);
    await replaced?.close();
    this.#sessions.delete(id);
    const warnings = new Warnings(replaced?.warnings);
    const wanted = { sessionId: id, cwd, isNew: how === 'new', hasOwnPolicy: editor.isAcpHost };
    const plan = await backend.plan(wanted, warnings.add);
    const options = await withOffer(plan, { ...params, sessionId: id }, editor, warnings.add);
    const setup = { id, cwd, requestId: request.id, editor, backend, plan, options, warnings };
    const session = new ServedSession({ ...setup, showsHistory: how === 'load' });
    try {
      const response = await untilAborted(session.open(), signal);
      this.#sessions.set(id, session);
      return response;
    } catch (error) {
      await session.close().catch(ignore);
      throw error;
    }
  }
}

function assertAbsolute(folders: readonly string[]): void {
  const relative = folders.find((folder) => !isAbsolute(folder));
  if (relative !== undefined) throw invalidParams(`The folder ${quote(relative)} must be an absolute path.`);
}

/** The editor's user started this server, and must learn the cause of each failure. */
function withRpcErrors(onError: Backend['onError'], handlers: AgentHandlers): AgentHandlers {
  const wrap = (handler: (request: never) => Promise<unknown>) => async (request: never) => {
    try {
      return await handler(request);
    } catch (error) {
      if (!(error instanceof AcpRpcError)) onError(error);
      throw toRpcError(error);
    }
  };
  return Object.fromEntries(Object.entries(handlers).map(([method, handler]) => [method, wrap(handler)]));
}

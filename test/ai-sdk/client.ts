import type { ChatHandlerOptions, ChatMessage } from 'acp-host/ai-sdk';
import { createChatHandler } from 'acp-host/ai-sdk';
import { scriptedAgent } from 'acp-host/testing';
import {
  AbstractChat,
  type ChatState,
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  validateUIMessages,
} from 'ai';
import { expect, onTestFinished } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';

export const API = 'http://chat.test/any/base';
export const RESUMES = { agentCapabilities: { sessionCapabilities: { resume: {} } } };
type Script = Parameters<typeof scriptedAgent>[0];
type Options = Partial<Omit<ChatHandlerOptions, 'session'>> & { session?: object; cwd?: string };

/** A handler with a scripted agent. A request's user is its `x-user` header. */
export function serve(script: Script, { session, cwd = temporaryFolder(), ...options }: Options = {}) {
  const agent = scriptedAgent(script);
  const errors: unknown[] = [];
  const handler = createChatHandler({
    authorize: (request) => request.headers.get('x-user'),
    session: () => ({ agent: { connect: agent.createConnection }, cwd, ...session }),
    store: new Map(),
    onError: (error) => errors.push(error),
    ...options,
  });
  onTestFinished(handler.close);

  const call = (path: string, { user = 'ann', headers, ...init }: RequestInit & { user?: string } = {}) =>
    handler.fetch(new Request(API + path, { ...init, headers: { 'x-user': user, ...headers } }));
  const post = (path: string, body?: unknown, init = {}) =>
    call(path, { method: 'POST', body: JSON.stringify(body), ...init });
  const history = async (id = 'chat'): Promise<ChatMessage[]> =>
    validateUIMessages({ messages: await (await call(`/${id}/messages`)).json() });
  const sent = (method: string) => agent.received.filter((message) => message.method === method);
  const tab = (messages: ChatMessage[] = [], id = 'chat', options = {}) =>
    new Tab(id, messages, handler.fetch, options);
  return { agent, handler, errors, cwd, call, post, history, sent, tab };
}

/** What `useChat` wraps, with the SDK's own transport and its own rule for sending approvals. */
class Tab extends AbstractChat<ChatMessage> {
  /** The text of each response, as far as it has been read. */
  readonly responses: string[] = [];
  readonly lateAnswers: string[] = [];

  constructor(
    id: string,
    messages: ChatMessage[],
    serveRequest: (request: Request) => Promise<Response>,
    { headers = {}, sendAutomaticallyWhen = lastAssistantMessageIsCompleteWithApprovalResponses },
  ) {
    const state: ChatState<ChatMessage> = {
      status: 'ready',
      error: undefined,
      messages,
      pushMessage: (message) => state.replaceMessage(state.messages.length, message),
      popMessage: () => void state.messages.pop(),
      replaceMessage(index, message) {
        // A page may draw any state on the way, so each must have what its type promises.
        for (const part of message.parts)
          if (part.state === 'approval-requested') expect(part.approval.descriptor.options).toBeInstanceOf(Array);
        state.messages = state.messages.toSpliced(index, 1, structuredClone(message));
      },
      snapshot: structuredClone,
    };
    const fetch = async (url, init) => {
      const response = await serveRequest(new Request(url, init));
      const index = this.responses.push('') - 1;
      const transform = (bytes, controller) => {
        this.responses[index] += Buffer.from(bytes).toString();
        controller.enqueue(bytes);
      };
      return new Response(response.body?.pipeThrough(new TransformStream({ transform })), response);
    };
    const onData = ({ type, data }) => type === 'data-late-answer' && this.lateAnswers.push(data.approvalId);
    const transport = new DefaultChatTransport({ api: API, headers: { 'x-user': 'ann', ...headers }, fetch });
    super({ id, state, transport, onData, sendAutomaticallyWhen });
  }

  partsOf(type: string) {
    return this.lastMessage?.role === 'assistant' ? this.lastMessage.parts.filter((part) => part.type === type) : [];
  }

  get text() {
    return this.partsOf('text')
      .map(({ text }) => text)
      .join('');
  }

  get tools() {
    return this.partsOf('dynamic-tool');
  }

  get approval() {
    return this.tools.find(({ state }) => state === 'approval-requested')?.approval;
  }

  /** Answers the open approval, and waits for the stream that follows. */
  async answer(approved: boolean, reason?: string) {
    await this.addToolApprovalResponse({ id: this.approval.id, approved, reason });
    const isSettled = () => this.status === 'ready' && !this.tools.some(({ state }) => state === 'approval-responded');
    await expect.poll(isSettled).toBe(true);
  }
}

export function message(text: string, { id = 'chat', messageId = text, parts = [] as object[] } = {}) {
  return { id, messages: [{ id: messageId, role: 'user', parts: [{ type: 'text', text }, ...parts] }] };
}

/** JSON has no `undefined`, which the SDK leaves in its parts. */
export const plain = (value: unknown) => JSON.parse(JSON.stringify(value));

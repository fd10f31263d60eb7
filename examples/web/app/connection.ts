import { Chat } from '@ai-sdk/react';
import type { ChatMessage } from 'acp-host/ai-sdk';
import { DefaultChatTransport } from 'ai';
import { API, Refusal } from './api.ts';

/** With this, the server need not send a whole message again after an approval. */
const headers = { 'x-chat-tools': 'in-place' };

/** The SDK's `Chat`, set up to exchange only what the other side lacks. */
export function connect(id: string, onLateAnswer: () => void) {
  let posted: Promise<boolean> = Promise.resolve(false);
  const chat = new Chat<ChatMessage>({
    id,
    transport: new DefaultChatTransport({
      api: API,
      headers,
      prepareSendMessagesRequest: ({ messages, trigger }) => ({
        body: { id, trigger, messages: messages.slice(-2).flatMap(newsIn) },
      }),
      fetch(url, init) {
        const response = fetch(url, init);
        if (init?.method === 'POST') posted = response.then(({ ok }) => ok).catch(() => false);
        return response;
      },
    }),
    sendAutomaticallyWhen: ({ messages }) => messages.at(-1)?.parts.some(isAnswered) ?? false,
    onData: ({ type }) => type === 'data-late-answer' && onLateAnswer(),
  });

  const has = (messageId: string | undefined) => chat.messages.some((each) => each.id === messageId);

  /** If the server does not take the message, this removes it from the page and rejects. */
  async function send(message: ChatMessage): Promise<void> {
    if (has(message.id)) return;
    await chat.sendMessage(message);
    if (await posted) return;
    chat.messages = chat.messages.filter((each) => each.id !== message.id);
    throw chat.error;
  }

  async function load(): Promise<ChatMessage[]> {
    const response = await fetch(`${API}/${id}/messages`, { headers });
    if (response.ok) return response.json();
    if (response.status === 404) return [];
    throw new Refusal(await response.text());
  }

  /** Loads the history, and joins the turn if one is running. */
  async function catchUp(onLoaded: () => void): Promise<void> {
    const shown = chat.messages;
    const messages = await load();
    if (isStreaming(chat)) return;
    // The page changed meanwhile, so it may be ahead of what was loaded.
    if (chat.messages !== shown) return catchUp(onLoaded);
    chat.messages = messages;
    chat.clearError();
    onLoaded();

    const last = chat.lastMessage;
    if (!last || last.metadata?.outcome || openApprovalOf(last)) return;
    await chat.resumeStream();
    // The turn ended between the two requests, so there was no stream to join.
    if (chat.status === 'ready' && chat.lastMessage === last) await catchUp(onLoaded);
  }

  /** Loads one earlier message again, which is safe while a later one streams. */
  async function refresh(messageId: string): Promise<void> {
    const fresh = (await load()).find((each) => each.id === messageId);
    if (fresh) chat.messages = chat.messages.map((each) => (each.id === messageId ? fresh : each));
  }

  // A message that is on its way must arrive, even if the user has gone to another chat.
  return { chat, has, send, catchUp, refresh, close: () => void posted.then(chat.stop) };
}

export function openApprovalOf(message: ChatMessage | undefined): string | undefined {
  for (const part of message?.parts ?? [])
    if (part.type === 'dynamic-tool' && part.state === 'approval-requested') return part.approval.id;
  return undefined;
}

export function isStreaming({ status }: Pick<Chat<ChatMessage>, 'status'>): boolean {
  return status === 'submitted' || status === 'streaming';
}

/** The server keeps the history. It needs only a new message, and the answers to approvals. */
function newsIn(message: ChatMessage, index: number, all: ChatMessage[]): ChatMessage[] {
  if (message.role === 'assistant') return [{ ...message, parts: message.parts.filter(isAnswered) }];
  return index === all.length - 1 ? [message] : [];
}

function isAnswered(part: object): boolean {
  return 'state' in part && part.state === 'approval-responded';
}

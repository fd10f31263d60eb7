import { Chat, useChat } from '@ai-sdk/react';
import type { ChatMessage } from 'acp-host/ai-sdk';
import { DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses } from 'ai';
import { useEffect, useState } from 'react';

const API = '/api/chat';
/** A stream ends at an approval, so a tab learns from the others that the chat has moved on. */
const otherTabs = new BroadcastChannel('chats');

/** Stock `useChat`, with the handler's routes for the history, stopping and steering. */
export function useAgentChat(id: string) {
  const [chat] = useState(() => createChat(id));
  const [isLoaded, setLoaded] = useState(false);
  const [isBehind, setBehind] = useState(true);
  const [problem, setProblem] = useState<Error>();
  const state = useChat({ chat, throttle: 50 });
  const isBusy = isStreaming(state);

  useEffect(() => {
    const listening = new AbortController();
    otherTabs.addEventListener('message', ({ data }) => data === id && setBehind(true), listening);
    addEventListener('online', () => setBehind(true), listening);
    return () => {
      listening.abort();
      chat.stop();
    };
  }, [chat, id]);

  useEffect(() => {
    if (!isBehind || isBusy) return;
    setBehind(false);
    catchUp(chat, () => setLoaded(true)).catch(setProblem);
  }, [chat, isBehind, isBusy]);

  const isAsking = hasOpenApproval(state.messages.at(-1));

  async function post(route: string, body?: object): Promise<Response> {
    setProblem(undefined);
    const response = await check(fetch(`${API}/${id}/${route}`, { method: 'POST', body: JSON.stringify(body) }));
    otherTabs.postMessage(id);
    setBehind(true);
    return response;
  }

  return {
    ...state,
    error: problem ?? state.error,
    isLoaded,
    isAsking,
    isWorking: isAsking || isBusy,
    cancel: () => post('cancel').catch(setProblem),
    /** Resolves to false if the agent did not take the message, and to undefined if that is unknown. */
    steer: (text: string): Promise<boolean | undefined> =>
      post('steer', { text }).then(
        async (response) => (await response.json()).steered,
        (error) => void setProblem(error),
      ),
    reconnect() {
      setProblem(undefined);
      chat.clearError();
      setBehind(true);
    },
  };
}

function createChat(id: string): Chat<ChatMessage> {
  const transport = new DefaultChatTransport<ChatMessage>({
    api: API,
    // The server keeps the history.
    prepareSendMessagesRequest: ({ messages, trigger }) => ({ body: { id, trigger, messages: messages.slice(-1) } }),
    async fetch(url, init) {
      const response = await fetch(url, init);
      if (init?.method === 'POST') otherTabs.postMessage(id);
      return response;
    },
  });
  return new Chat({ id, transport, sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses });
}

/** Loads the history, and joins the turn if one is running. */
async function catchUp(chat: Chat<ChatMessage>, onLoaded: () => void): Promise<void> {
  const shown = chat.messages;
  const response = await check(fetch(`${API}/${chat.id}/messages`), 404);
  const messages: ChatMessage[] = response.ok ? await response.json() : [];
  if (isStreaming(chat)) return;
  // The page changed meanwhile, so it may be ahead of what was loaded.
  if (chat.messages !== shown) return catchUp(chat, onLoaded);
  chat.messages = messages;
  onLoaded();

  const last = chat.lastMessage;
  if (!last || last.metadata?.outcome || hasOpenApproval(last)) return;
  await chat.resumeStream();
  // The turn ended between the two requests, so there was no stream to join.
  if (chat.status === 'ready' && chat.lastMessage === last) await catchUp(chat, onLoaded);
}

function hasOpenApproval(message: ChatMessage | undefined): boolean {
  return message?.parts.some((part) => part.type === 'dynamic-tool' && part.state === 'approval-requested') ?? false;
}

function isStreaming({ status }: Pick<Chat<ChatMessage>, 'status'>): boolean {
  return status === 'submitted' || status === 'streaming';
}

async function check(request: Promise<Response>, toleratedStatus?: number): Promise<Response> {
  const response = await request;
  if (!response.ok && response.status !== toleratedStatus) throw new Error(await response.text());
  return response;
}

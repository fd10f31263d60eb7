export { type ChatHandler, createChatHandler } from './handler.js';
export type { ChatMessage } from './message.js';
export type { ChatHandlerOptions } from './options.js';
export type { ChatStore, StoredChat } from './store.js';

import * as z from 'zod';
import type { OpenSessionOptions, PermissionPreset } from '../session/index.js';
import { callback, integerLimit, parseOptions } from '../support/options.js';
import { defaultFolder, FolderStore } from './folder-store.js';
import type { ChatStore } from './store.js';

const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;

type Awaitable<Value> = Value | PromiseLike<Value>;

export interface ChatHandlerOptions {
  /** Returns the ID of the user who sent a request, or nothing to refuse it. */
  readonly authorize: (request: Request) => Awaitable<string | null | undefined>;
  /** The options for a chat's session, each time that it opens. What `permissions` does not grant goes to the browser. */
  readonly session: (chat: {
    readonly user: string;
    readonly chatId: string;
  }) => Awaitable<Omit<OpenSessionOptions, 'permissions' | 'resume'> & { readonly permissions?: PermissionPreset }>;
  /** Where chats are kept: a folder, or a store of your own. Default: a folder under `~/.local/state/acp-host`. */
  readonly store?: string | ChatStore;
  readonly limits?: {
    readonly maxSessions?: number;
    readonly maxSessionsPerUser?: number;
    readonly maxRequestBytes?: number;
    readonly idleTimeoutMs?: number;
    readonly approvalTimeoutMs?: number;
  };
  /** Gets failed turns, and the errors whose details the browser must not see. Default: `console.error`. */
  readonly onError?: (error: unknown) => void;
}

export interface Settings extends Required<Omit<ChatHandlerOptions, 'store' | 'limits'>> {
  readonly store: ChatStore;
  readonly limits: Required<NonNullable<ChatHandlerOptions['limits']>>;
}

const isStore = (value: unknown): boolean => ['get', 'set'].every((name) => typeof Object(value)[name] === 'function');

const optionsSchema = z.strictObject({
  authorize: callback<Settings['authorize']>(),
  session: callback<Settings['session']>(),
  store: z
    .union([z.string().min(1), z.custom<ChatStore>(isStore)], 'Expected a folder, or an object with get and set')
    .optional(),
  limits: z
    .strictObject({
      maxSessions: integerLimit(1, 100_000, 64),
      maxSessionsPerUser: integerLimit(1, 100_000, 4),
      maxRequestBytes: integerLimit(1024, 256 * 2 ** 20, 32 * 2 ** 20),
      idleTimeoutMs: integerLimit(10, DAY_MS, 10 * MINUTE_MS),
      approvalTimeoutMs: integerLimit(10, DAY_MS, 10 * MINUTE_MS),
    })
    .prefault({}),
  onError: callback<Settings['onError']>().optional(),
});

export function toSettings(options: ChatHandlerOptions): Settings {
  const parsed = parseOptions(optionsSchema, options, 'createChatHandler options');
  const { store = defaultFolder(), onError = console.error } = parsed;
  return {
    ...parsed,
    store: typeof store === 'string' ? new FolderStore(store) : store,
    onError(error) {
      // A fault in the caller's logging must not leave a turn without its ending.
      new Promise((resolve) => resolve(onError(error))).catch(console.error);
    },
  };
}

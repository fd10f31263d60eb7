import type { Opening, Spending } from '../live/index.js';
import { openSession, type Session } from '../session/index.js';
import { DEFAULT_PERMISSIONS } from '../session/plan/defaults.js';
import { codeOf, invalidOptions } from '../support/errors.js';
import type { ChatMessage } from './message.js';
import type { Settings } from './options.js';
import type { StoredChat } from './store.js';

const PRESETS = ['deny', 'read-only', 'edits', 'all'];
const RESUME_FAILURES: readonly unknown[] = ['acp_session_resume_failed', 'resume_unsupported'];

interface ChatOpening extends Opening {
  readonly chat: StoredChat;
  readonly spending: Spending;
  readonly onFreshStart: () => void;
}

/** Some agents keep nothing of a conversation until they have answered. Nothing is lost if such a one begins again. */
export async function openChatSession(settings: Settings, opening: ChatOpening): Promise<Session> {
  try {
    return await open(settings, opening);
  } catch (error) {
    const { messages, droppedIds } = opening.chat;
    const hasHistory = droppedIds.length > 0 || messages.slice(0, -1).some(mayHaveOutput);
    if (hasHistory || !RESUME_FAILURES.includes(codeOf(error))) throw error;
    const session = await open(settings, { ...opening, resume: undefined });
    opening.onFreshStart();
    return session;
  }
}

async function open(
  settings: Settings,
  { chat, spending, resume, permissions, signal }: ChatOpening,
): Promise<Session> {
  const options = await settings.session({ user: chat.user, chatId: chat.id });
  const { permissions: preset = DEFAULT_PERMISSIONS } = options;
  if (!PRESETS.includes(preset) || 'resume' in options)
    throw invalidOptions(`A chat's session takes no resume, and as permissions one of: ${PRESETS.join(', ')}.`);
  return spending.open(options.budget, (budget) =>
    openSession({
      ...options,
      ...(resume && { resume, fork: undefined }),
      budget,
      permissions: permissions(preset),
      signal: options.signal ? AbortSignal.any([options.signal, signal]) : signal,
    }),
  );
}

function mayHaveOutput({ role, parts, metadata }: ChatMessage): boolean {
  return role === 'assistant' && (metadata?.outcome === 'unknown' || parts.some(({ type }) => type !== 'data-warning'));
}

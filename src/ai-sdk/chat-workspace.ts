import { type KeptWorkspace, listWorkspaces, type SessionWorkspace } from '../session/index.js';
import { describeMove } from '../session/undo-notice.js';
import { sha256 } from '../support/digest.js';
import { CodedError } from '../support/errors.js';
import type { ChatRecord } from './chat-record.js';
import type { ChatMessage, Part } from './message.js';
import type { Settings } from './options.js';
import type { WorkspaceAction } from './requests.js';
import type { StoredChat } from './store.js';

const MAX_UNTOLD_MOVES = 50;

/** The answers whose changes the open session can take back or bring back, the next one last. */
export type UndoStacks = Readonly<Record<'undo' | 'redo', string[]>>;

interface OpenChat {
  readonly workspace: SessionWorkspace;
  readonly stacks: UndoStacks;
  readonly record: ChatRecord;
}

/** Each action names what its user saw, so that a second click or a stale tab changes nothing. */
export async function actInSession(action: WorkspaceAction, { workspace, stacks, record }: OpenChat): Promise<object> {
  const copy = workspace.id === undefined ? undefined : workspace;
  if (action.kind === 'apply') return actOnCopy(action, copy, record.chat);
  if (action.kind === 'diff') {
    const diff = await (copy ? actOnCopy(action, copy, record.chat) : workspace.diff());
    return { ...diff, undo: stacks.undo.at(-1), redo: stacks.redo.at(-1) };
  }
  const { kind, token: messageId } = action;
  const [from, to] = kind === 'undo' ? [stacks.undo, stacks.redo] : [stacks.redo, stacks.undo];
  if (from.length === 0) throw nothingTo(kind);
  if (from.at(-1) !== messageId) throw movedOn();
  const result = await workspace[kind]();
  to.push(...from.splice(-1));
  const messages = record.chat.messages.map((each) => (each.id === messageId ? marked(each, kind === 'undo') : each));
  const untold = [...(record.chat.untold ?? []), describeMove(kind, result.changes)].slice(-MAX_UNTOLD_MOVES);
  // The files have changed, and the user must hear so. A write that fails is tried again later.
  await Promise.allSettled([record.save({ messages, untold })]);
  return result;
}

/** A private copy outlives its session. The record of turns that undo needs does not. */
export async function actOnCopy(
  action: WorkspaceAction,
  copy: Pick<KeptWorkspace, 'diff' | 'apply'> | undefined,
  { messages, untold }: StoredChat,
): Promise<object> {
  if (action.kind === 'undo' || action.kind === 'redo') throw nothingTo(action.kind);
  const diff = (await copy?.diff()) ?? { changes: [], patch: '' };
  // Whatever changes the copy after its user has looked must change the token, even if a file is too large for the patch.
  const token = sha256(JSON.stringify([diff, messages.at(-1)?.id, untold]));
  if (action.kind === 'diff') return { ...diff, apply: diff.changes.length > 0 ? token : undefined };
  if (!copy) throw new CodedError('nothing_to_apply', 'This chat has no private copy with work in it.');
  if (action.token !== token) throw movedOn();
  return copy.apply({ exclude: action.exclude });
}

export async function findCopy(
  settings: Settings,
  { id, user, binding }: StoredChat,
): Promise<KeptWorkspace | undefined> {
  if (binding?.workspace === undefined) return undefined;
  const { env } = await settings.session({ user, chatId: id });
  return (await listWorkspaces({ cwd: binding.cwd, env })).find((copy) => copy.id === binding.workspace);
}

function marked(answer: ChatMessage, isUndone: boolean): ChatMessage {
  const mark = (part: Part): Part =>
    part.type === 'data-changes' ? { ...part, data: { ...part.data, undone: isUndone || undefined } } : part;
  return { ...answer, parts: answer.parts.map(mark) };
}

function nothingTo(kind: 'undo' | 'redo'): Error {
  const message = `There is nothing to ${kind}. Only the turns since this chat's agent last started can be.`;
  return new CodedError(`nothing_to_${kind}`, message);
}

function movedOn(): Error {
  return new CodedError('chat_moved_on', 'The chat has moved on, so nothing was changed. Look at its changes again.');
}

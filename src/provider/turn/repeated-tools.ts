import type { ToolCallUpdate } from '@agentclientprotocol/sdk';

const MAX_REMEMBERED = 32;
const MAX_TITLE_LENGTH = 4096;
const MAX_HELD_BYTES = 64 * 2 ** 10;

export interface HeldFrame {
  readonly update: ToolCallUpdate;
  readonly bytes: number;
}

/**
 * Some agents announce a call after it has failed, and then fail it again. Others reuse an ID for a retry. So such an
 * announcement is held back until the next frame tells which it is.
 */
export class RepeatedTools {
  readonly #failed = new Map<string, { readonly title: string; held?: HeldFrame }>();

  noteFailure(toolCallId: string, title = ''): void {
    if (title.length + toolCallId.length > MAX_TITLE_LENGTH) return;
    if (this.#failed.size >= MAX_REMEMBERED) this.#failed.delete(this.#failed.keys().next().value as string);
    this.#failed.set(toolCallId, { title });
  }

  /** Whether the frame only repeats a call that has failed. */
  absorbs(update: ToolCallUpdate, bytes: number): boolean {
    const failed = this.#failed.get(update.toolCallId);
    if (!failed) return false;
    if (failed.held) return update.status === 'failed' && this.#failed.delete(update.toolCallId);
    if (update.title !== failed.title || (update.status ?? 'pending') !== 'pending' || bytes > MAX_HELD_BYTES)
      return false;
    failed.held = { update, bytes };
    return true;
  }

  /** The call is a new one after all. Returns its announcement, if that was held back. */
  release(toolCallId: string): HeldFrame | undefined {
    const held = this.#failed.get(toolCallId)?.held;
    this.#failed.delete(toolCallId);
    return held;
  }
}

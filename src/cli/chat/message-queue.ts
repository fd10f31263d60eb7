import type { Turn } from '../../session/index.js';
import { deferred } from '../../support/deferred.js';
import { messageOf } from '../../support/errors.js';
import { shorten } from '../../support/text.js';
import type { OwnerView, TurnOfOthers } from '../command-session.js';
import { screen } from '../view/screen.js';
import { briefLine, paint, safeLine, safeText, warning } from '../view/style.js';
import { findMentions } from './mentions.js';

const MAX_WAITING = 32;

interface Message {
  readonly text: string;
  /** Set until the agent has said whether it took the message into its turn. */
  steering?: Promise<void>;
}

/** The messages that the person has sent and the agent has not yet taken, in order. */
export class MessageQueue {
  #messages: Message[] = [];
  #arrived = deferred();
  #isClosed = false;

  get rows(): string[] {
    const room = Math.max(10, (process.stderr.columns || 80) - 12);
    return this.#messages.map(({ text, steering }) =>
      paint('dim', `${steering ? 'Steering' : 'Queued'}: ${safeLine(shorten(text, room))}`),
    );
  }

  /** Steers `turn` if it can. A command or a file needs a turn of its own, and no message overtakes another. */
  add(text: string, turn?: Turn): void {
    if (this.#messages.length >= MAX_WAITING) {
      screen.note(warning(`${MAX_WAITING} messages are waiting. Not sent: ${shorten(text, 200)}`));
      return;
    }
    const message: Message = { text };
    const isPlain = !text.startsWith('/') && findMentions(text).length === 0;
    if (turn && isPlain && this.#messages.every(({ steering }) => steering))
      message.steering = this.#steer(message, turn);
    this.#messages.push(message);
    this.#arrived.resolve();
  }

  /** The next message, or `undefined` once the queue is closed. A turn that another client began comes first. */
  async take(owner?: OwnerView): Promise<string | TurnOfOthers | undefined> {
    while (!this.#isClosed) {
      const begun = owner?.takeTurnOfOthers();
      if (begun) return begun;
      const [first] = this.#messages;
      if (first && !first.steering) return this.#messages.shift()?.text;
      this.#arrived = deferred();
      await Promise.race([this.#arrived.promise, ...[first?.steering, owner?.turnOfOthersBegins()].filter(Boolean)]);
    }
    return undefined;
  }

  /** Gives up the queued messages, and says so. */
  drop(): void {
    for (const { text, steering } of this.#messages)
      if (!steering) screen.note(`${paint('yellow', 'Not sent:')} ${briefLine(text)}`);
    this.#messages = this.#messages.filter(({ steering }) => steering);
  }

  close(): void {
    this.#isClosed = true;
    this.#arrived.resolve();
    this.drop();
  }

  async #steer(message: Message, turn: Turn): Promise<void> {
    const isSettled = await turn.steer(message.text).then(
      (isTaken) => {
        if (isTaken)
          screen.note(`${paint('cyan', '»')} ${safeText(message.text)} ${paint('dim', '(added to this turn)')}`);
        return isTaken;
      },
      (error: unknown) => {
        screen.note(warning(`"${shorten(message.text, 200)}" may not have reached the agent: ${messageOf(error)}`));
        return true;
      },
    );
    message.steering = undefined;
    if (isSettled) this.#messages = this.#messages.filter((each) => each !== message);
    else if (this.#isClosed) this.drop();
    screen.refresh();
  }
}

import { readFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { untilAborted } from '../../support/deadline.js';
import { type Deferred, deferred } from '../../support/deferred.js';
import { ifMissing } from '../../support/errors.js';
import { claimSocketFolder } from '../../support/socket-folder.js';
import { CommandError, EXIT } from '../failures.js';
import { stopSignal } from '../interrupts.js';
import type { Owner } from '../session-files.js';
import { Channel } from './channel.js';
import {
  type Call,
  type Calls,
  type FromOwner,
  fromSentError,
  type Greeting,
  type Knock,
  PROTOCOL_VERSION,
  type Reply,
} from './messages.js';

export const ownerLost = new CommandError('owner_lost', 'The background session has ended.', EXIT.failed);

/** A client's connection to an owner. */
export class OwnerLink {
  readonly greeting: Greeting;
  readonly #channel: Channel<FromOwner, Knock | Call>;
  readonly #messages: AsyncGenerator<FromOwner, void>;
  readonly #pending = new Map<number, Deferred<Reply | undefined>>();
  #lastId = 0;
  #state: 'held' | 'released' | 'ended' = 'held';

  private constructor(
    channel: Channel<FromOwner, Knock | Call>,
    messages: AsyncGenerator<FromOwner, void>,
    greeting: Greeting,
  ) {
    this.#channel = channel;
    this.#messages = messages;
    this.greeting = greeting;
  }

  /** Gives nothing if the owner is on its way out, or has yet to replace a lost socket. After its greeting, it stays for as long as the link does. */
  static async connect(owner: Owner, name: string): Promise<OwnerLink | undefined> {
    const key = await readFile(owner.keyFile, 'utf8').catch(ifMissing);
    if (!key) return undefined;
    claimSocketFolder();
    const channel = new Channel<FromOwner, Knock | Call>(connect(owner.socket));
    channel.send({ key });
    const messages = channel.receive();
    try {
      const { value: greeting } = await untilAborted(messages.next(), stopSignal);
      if (!greeting) return undefined;
      if (greeting.type === 'greeting' && greeting.version === PROTOCOL_VERSION)
        return new OwnerLink(channel, messages, greeting);
      const message = `Another version of acp-host runs the session ${name}. Use that one, or first run: acp-host sessions stop ${name}`;
      throw new CommandError('session_in_use', message, EXIT.failed);
    } catch (error) {
      channel.socket.destroy();
      throw error;
    }
  }

  /** Resolves when the connection has ended. While `hear` waits, nothing is read. */
  async listen(hear: (message: FromOwner) => Promise<void> | undefined): Promise<void> {
    try {
      for await (const message of this.#messages) {
        if (message.type === 'reply') this.#pending.get(message.id)?.resolve(message);
        else if (this.#state === 'held') await hear(message);
      }
    } finally {
      this.#state = 'ended';
      for (const call of this.#pending.values()) call.resolve(undefined);
    }
  }

  async call<Method extends keyof Calls>(
    method: Method,
    ...[argument]: Parameters<Calls[Method]>
  ): Promise<Awaited<ReturnType<Calls[Method]>>> {
    if (this.#state === 'ended') throw ownerLost;
    const id = ++this.#lastId;
    this.#channel.send({ id, method, argument });
    const replied = deferred<Reply | undefined>();
    this.#pending.set(id, replied);
    this.#channel.socket.ref();
    const reply = await replied.promise;
    this.#pending.delete(id);
    if (this.#state === 'released' && this.#pending.size === 0) this.#channel.socket.unref();
    if (!reply) throw ownerLost;
    if (reply.error) throw fromSentError(reply.error);
    return reply.value as Awaited<ReturnType<Calls[Method]>>;
  }

  /** Lets this process exit. Later calls still work, such as the apply that follows a run. */
  release(): void {
    if (this.#state !== 'held') return;
    this.#state = 'released';
    this.#pending.clear();
    this.#channel.socket.unref();
  }
}

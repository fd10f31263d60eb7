import type { Socket } from 'node:net';
import type { Entry, LiveSession } from '../../live/index.js';
import type { AgentApprovalRequest, PermissionContext, Session } from '../../session/index.js';
import { ignore } from '../../support/cleanup.js';
import { onAbort, settlesWithin, startTimer } from '../../support/deadline.js';
import { deferred } from '../../support/deferred.js';
import { CommandError, EXIT, usageError } from '../failures.js';
import { stopSignal } from '../interrupts.js';
import { describeAction } from '../view/approval-text.js';
import { Channel } from './channel.js';
import {
  type Aside,
  type Call,
  type Calls,
  type FromOwner,
  type Greeting,
  PROTOCOL_VERSION,
  toSentError,
} from './messages.js';
import { OwnerDoor } from './owner-door.js';
import type { PromptDesk } from './prompt-desk.js';

/** A client with this much unread gets no asides. */
const MAX_UNREAD_BYTES = 2 ** 20;
/** A client that is behind by this many prompts' and approvals' entries is cut off. */
const MAX_OWED_ENTRIES = 1000;
const LAST_OUTPUT_MS = 2000;
/** However short the idle time is, the starter must be able to attach. */
const FIRST_CLIENT_MS = 30_000;

type Client = Channel<Call, FromOwner>;

export interface ServerSetup {
  /** The session's record. */
  readonly file: string;
  readonly live: LiveSession;
  readonly desk: PromptDesk;
  readonly idleMs: number;
  readonly greeting: Omit<Greeting, 'type' | 'version'>;
  readonly contexts: WeakMap<AgentApprovalRequest, PermissionContext>;
}

/** Serves an owner's clients. It closes the session on a stop, when the agent is lost, or after a time with no work and no client. */
export class OwnerServer {
  readonly #setup: ServerSetup;
  readonly #door: OwnerDoor;
  readonly #clients = new Map<Client, { streamed?: Promise<void> }>();
  readonly #ending = deferred();
  #stopIdleTimer = ignore;
  #isEnding = false;
  readonly closed = this.#ending.promise.then(() => this.#close());

  constructor(setup: ServerSetup) {
    this.#setup = setup;
    this.#door = new OwnerDoor(setup.file, (socket) => void this.#serve(socket));
  }

  async listen(): Promise<void> {
    const { live, idleMs } = this.#setup;
    await this.#door.open();
    onAbort(stopSignal, () => this.#end());
    live.listen(({ type }) => {
      if (type !== 'session.closed' && type !== 'prompt.ended') return;
      // Once the agent is lost, each queued prompt first ends with that as its reason.
      const { isOpen, running, queue } = live.state;
      if (!isOpen && !running && queue.length === 0) this.#end();
      else this.#restartIdleTimer(idleMs);
    });
    this.#restartIdleTimer(Math.max(idleMs, FIRST_CLIENT_MS));
  }

  broadcast(aside: Aside): void {
    for (const client of this.#clients.keys()) if (client.socket.writableLength < MAX_UNREAD_BYTES) client.send(aside);
  }

  /** A client counts from its greeting. One that comes too late gets none, and so has sent nothing. */
  #restartIdleTimer(delayMs: number): void {
    this.#stopIdleTimer();
    this.#stopIdleTimer = startTimer(delayMs, () => {
      if (this.#clients.size === 0 && !this.#setup.live.state.running) this.#end();
    });
  }

  #end(): void {
    this.#isEnding = true;
    this.#door.close();
    this.#ending.resolve();
  }

  async #close(): Promise<void> {
    try {
      await this.#setup.live.close();
    } finally {
      const goodbyes = [...this.#clients].map(async ([{ socket }, { streamed }]) => {
        await streamed;
        await new Promise<void>((resolve) => socket.end(resolve));
      });
      await settlesWithin(Promise.all(goodbyes), LAST_OUTPUT_MS);
    }
  }

  async #serve(socket: Socket): Promise<void> {
    const client: Client = new Channel(socket);
    const messages = client.receive();
    const { value: first } = await messages.next();
    if (this.#isEnding || !this.#door.fits(Object(first).key)) return void socket.destroy();
    const left = new AbortController();
    const calls = this.#callsFor(client, left.signal);
    this.#clients.set(client, {});
    client.send({ type: 'greeting', version: PROTOCOL_VERSION, ...this.#setup.greeting });
    for await (const call of messages) answerCall(client, calls, call).catch(() => socket.destroy());
    left.abort();
    this.#clients.delete(client);
    this.#restartIdleTimer(this.#setup.idleMs);
  }

  #callsFor(client: Client, left: AbortSignal): Calls {
    const { live, desk, contexts, greeting } = this.#setup;
    const { session } = desk;
    let seesAllTurns = false;
    let ownPrompt: string | undefined;
    const bringBack = <Result>(job: (workspace: Session['workspace']) => Promise<Result>): Promise<Result> =>
      live.use(({ workspace }) => {
        if (seesAllTurns || desk.turnStart?.journalId === ownPrompt) return job(workspace);
        const message =
          'Another prompt has run since this one, so nothing was brought back. The work of both is in the private copy.';
        throw new CommandError('session_in_use', message, EXIT.failed);
      });
    return {
      attach: async ({ catchUp }) => {
        seesAllTurns = catchUp;
        const { state } = live;
        const start = catchUp && state.running ? desk.turnStart : undefined;
        const transcript = catchUp ? (start ?? session).transcript : undefined;
        client.send({ type: 'attached', state, transcript });
        const streamed = this.#stream(client, start?.seq ?? state.seq, left).catch(() => void client.socket.destroy());
        this.#clients.set(client, { streamed });
      },
      prompt: async (prompt) => {
        ownPrompt = prompt.journalId;
        return desk.accept(prompt);
      },
      cancel: (journalId) => live.cancel(desk.idOf(journalId)),
      steer: ({ journalId, text }) => live.steer(desk.idOf(journalId), text),
      describe: async (approvalId) => {
        const request = live.state.approvals.find(({ id }) => id === approvalId)?.request;
        const isLocal = greeting.binding.location === undefined;
        return request && describeAction(request.subject, isLocal ? contexts.get(request) : undefined);
      },
      answer: async ({ approvalId, ...answer }) => live.answer(approvalId, answer),
      listSettings: () => session.listSettings(),
      listCommands: () => session.listCommands(),
      configure: (choices) => live.configure(choices),
      diff: () => session.workspace.diff(),
      undo: (options) => live.use(({ workspace }) => workspace.undo(options)),
      redo: (options) => live.use(({ workspace }) => workspace.redo(options)),
      apply: (options) => bringBack((workspace) => workspace.apply(options)),
      commit: (options) => bringBack((workspace) => workspace.commit(options)),
    };
  }

  /** A slow client holds nobody back. It may miss events, but never an approval or the ending of a prompt. */
  async #stream(client: Client, after: number, left: AbortSignal): Promise<void> {
    const { live } = this.#setup;
    const owed: Entry[] = [];
    const stopListening = live.listen((entry) => {
      if (entry.type !== 'event' && owed.push(entry) > MAX_OWED_ENTRIES) client.socket.destroy();
    });
    try {
      for await (const entry of live.read(after, left)) {
        client.send(entry);
        while (owed[0] && owed[0].seq <= entry.seq) {
          const passed = owed.shift();
          if (passed && entry.type === 'gap') client.send(passed);
        }
        if (client.socket.writableNeedDrain) await client.drained();
      }
    } finally {
      stopListening();
    }
  }
}

async function answerCall(client: Client, calls: Calls, { id, method, argument }: Call): Promise<void> {
  try {
    if (!Object.hasOwn(calls, method)) throw usageError('The background session has no such call.');
    client.send({ type: 'reply', id, value: await calls[method](argument as never) });
  } catch (error) {
    client.send({ type: 'reply', id, error: toSentError(error) });
  }
}

import { PassThrough, type Readable, type Writable } from 'node:stream';
import { ignore, retryableCleanup } from '../../support/cleanup.js';
import { deferred } from '../../support/deferred.js';
import { type ExitStatus, messageOf } from '../../support/errors.js';
import { readMessages, type Serve, type WireMessage, writerTo } from './stdio.js';

/** An agent that runs inside the test's own process. */
export interface TestAgent {
  /** Starts a fresh copy of the agent. Pass it, unbound, to `createAcpProviderDriver`. */
  readonly createConnection: () => TestConnection;
  /** Every message that the host has sent, over all connections, in order. */
  readonly received: readonly WireMessage[];
  /** How many connections have been created and not yet released. */
  readonly openConnections: number;
  /** The first message from the host, past or future, that has this method or passes this check. */
  waitFor(match: string | ((message: WireMessage) => boolean)): Promise<WireMessage>;
}

/** The host's end of a test agent, shaped like a child process. */
export interface TestConnection {
  readonly ownership: 'owned';
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  readonly exited: Promise<ExitStatus>;
  readonly release: () => Promise<void>;
}

export function inProcessAgent(serve: Serve): TestAgent {
  const received: WireMessage[] = [];
  const waiting = new Set<(message: WireMessage) => void>();
  let openConnections = 0;

  function onMessage(message: WireMessage): void {
    received.push(message);
    for (const offer of waiting) offer(message);
  }

  return {
    received,
    get openConnections() {
      return openConnections;
    },
    createConnection() {
      openConnections++;
      return connect(serve, onMessage, () => openConnections--);
    },
    async waitFor(match) {
      const matches = typeof match === 'string' ? (message: WireMessage) => message.method === match : match;
      return (
        received.find(matches) ??
        new Promise((resolve) => {
          waiting.add(function offer(message) {
            if (!matches(message)) return;
            waiting.delete(offer);
            resolve(message);
          });
        })
      );
    },
  };
}

function connect(serve: Serve, onMessage: (message: WireMessage) => void, onReleased: () => void): TestConnection {
  const stdin = new PassThrough().on('error', ignore);
  const stdout = new PassThrough();
  const stderr = new PassThrough();
  const exited = deferred<ExitStatus>();
  const releasing = new AbortController();

  async function* messages(): AsyncGenerator<WireMessage> {
    for await (const message of readMessages(stdin)) {
      onMessage(message);
      yield message;
    }
  }

  function log(text: string): void {
    if (stderr.writable) stderr.write(text);
  }

  async function exit(status: ExitStatus): Promise<void> {
    stderr.end();
    stdout.end();
    exited.resolve(status);
  }

  serve({ messages: messages(), stdout: writerTo(stdout, releasing.signal), stderr: log, exit }).then(
    () => exit({ exitCode: 0 }),
    (error: unknown) => {
      log(`${messageOf(error)}\n`);
      return exit({ exitCode: 1 });
    },
  );

  const release = retryableCleanup(async () => {
    stdin.end();
    releasing.abort();
    await exited.promise;
    onReleased();
  });
  return { ownership: 'owned', stdin, stdout, stderr, exited: exited.promise, release };
}

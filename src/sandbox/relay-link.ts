import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { ignore } from '../support/cleanup.js';
import { type Deferred, deferred } from '../support/deferred.js';
import type { ExitStatus } from '../support/errors.js';
import type { Route } from './network.js';
import { type Order, type Report, ROUTE_BYTES, SOCKET_NAME } from './relay-messages.js';

const MAX_CONNECTIONS = 512;
const MAX_REPORT_BYTES = 2 ** 20;

/** The host's end of the one socket that leads into the sandbox. */
export class RelayLink {
  readonly #server = createServer({ allowHalfOpen: true, pauseOnConnect: true }, (socket) => this.#accept(socket));
  readonly #folder: number;
  readonly #sockets = new Set<Socket>();
  readonly #routes: Route[] = [];
  readonly #waiting: Deferred<void>[] = [];
  readonly #connected = deferred<void>();
  readonly #ended = deferred<ExitStatus | undefined>();
  /** Resolves once the relay runs, which shows that the sandbox was set up. */
  readonly connected = this.#connected.promise;
  /** How the agent ended, or nothing if the relay ended without saying. */
  readonly ended = this.#ended.promise;
  #control: Socket | undefined;

  constructor(folder: string) {
    this.#folder = openSync(folder, 'r');
    this.#server.maxConnections = MAX_CONNECTIONS;
  }

  async listen(): Promise<void> {
    // A socket's path may have 107 bytes, and that of a temporary folder can be longer.
    await once(this.#server.listen(`/proc/self/fd/${this.#folder}/${SOCKET_NAME}`), 'listening');
    this.#server.on('error', ignore);
  }

  addRoute(route: Route): Promise<void> {
    return this.send({ kind: 'listen', route: this.#routes.push(route) - 1, host: route.name, port: route.port });
  }

  /** Rejects with the `code` of the relay's error. */
  send(order: Order): Promise<void> {
    if (!this.#control?.writable) return Promise.reject(relayError('EPIPE'));
    const answer = deferred<void>();
    this.#waiting.push(answer);
    this.#control.write(`${JSON.stringify(order)}\n`);
    return answer.promise;
  }

  async close(): Promise<void> {
    for (const socket of this.#sockets) socket.destroy();
    // Closing removes the socket by its path, which needs the folder's descriptor.
    await new Promise((resolve) => this.#server.close(resolve));
    closeSync(this.#folder);
  }

  #accept(socket: Socket): void {
    this.#sockets.add(socket);
    socket.on('error', ignore).once('close', () => this.#sockets.delete(socket));
    // The relay connects before it starts the agent, so the first connection is surely its own.
    if (this.#control) this.#awaitRoute(socket);
    else this.#readReports(socket);
  }

  #awaitRoute(socket: Socket): void {
    socket.once('readable', async () => {
      const header: Buffer | null = socket.read(ROUTE_BYTES);
      const route = header?.length === ROUTE_BYTES ? this.#routes[header.readUIntBE(0, ROUTE_BYTES)] : undefined;
      try {
        if (route) await route.accept(socket);
        else socket.destroy();
      } catch {
        socket.destroy();
      }
    });
  }

  #readReports(control: Socket): void {
    this.#control = control;
    // The agent can take over the relay, so what it sends is not trusted.
    control.on('data', () => control.bytesRead > MAX_REPORT_BYTES && control.destroy());
    control.once('end', () => control.destroy());
    control.once('close', () => {
      for (const answer of this.#waiting.splice(0)) answer.reject(relayError('EPIPE'));
      this.#ended.resolve(undefined);
    });
    createInterface({ input: control })
      .on('error', ignore)
      .on('line', (line) => {
        try {
          this.#take(JSON.parse(line));
        } catch {
          control.destroy();
        }
      });
    this.#connected.resolve();
  }

  #take(report: Report): void {
    if (report.kind === 'done') this.#waiting.shift()?.resolve();
    else if (report.kind === 'failed') this.#waiting.shift()?.reject(relayError(report.code));
    else {
      const { signal = '', exitCode } = report.status;
      this.#ended.resolve(/^SIG\w{1,12}$/.test(signal) ? { signal: String(signal) } : { exitCode: Number(exitCode) });
    }
  }
}

function relayError(code: string): Error {
  const plain = /^E[A-Z\d]{1,20}$/.test(code) ? code : 'EIO';
  return Object.assign(new Error(`The sandbox reported ${plain}.`), { code: plain });
}

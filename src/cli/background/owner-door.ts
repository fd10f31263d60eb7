import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import writeFileAtomic from 'write-file-atomic';
import { identityOf } from '../../process/file-lock.js';
import { guard } from '../../process/supervisor.js';
import { ignore } from '../../support/cleanup.js';
import { sha256 } from '../../support/digest.js';
import { claimSocketFolder } from '../../support/socket-folder.js';
import { type Owner, ownerOf } from '../session-files.js';

const MAX_CLIENTS = 256;
const CHECK_MS = 1000;

/**
 * An owner's socket, and the key that a client must show. A cleaner of /tmp may remove the socket's folder, and with it
 * the cover that hid it from a sandbox. So the socket is made again, and the key is kept with the session's lock.
 */
export class OwnerDoor {
  readonly #owner: Owner;
  readonly #server: Server;
  readonly #key = randomUUID();
  #checks: NodeJS.Timeout | undefined;

  /** `file` is the session's record. */
  constructor(file: string, onClient: (socket: Socket) => void) {
    this.#owner = ownerOf(file, identityOf(process.pid) ?? '');
    this.#server = createServer(onClient).on('error', ignore);
    this.#server.maxConnections = MAX_CLIENTS;
  }

  async open(): Promise<void> {
    const { socket, keyFile } = this.#owner;
    for (const folder of [socket, keyFile]) guard({ folder });
    await this.#listen();
    writeFileAtomic.sync(keyFile, this.#key, { mode: 0o600, fsync: false });
    // If the folder is no longer safe, each client says so.
    this.#checks = setInterval(() => existsSync(socket) || this.#listen().catch(ignore), CHECK_MS);
  }

  /** Digests are compared, so that the time this takes tells nothing of the key. */
  fits(key: unknown): boolean {
    return typeof key === 'string' && sha256(key) === sha256(this.#key);
  }

  /** Clients that are in stay connected. */
  close(): void {
    clearInterval(this.#checks);
    rmSync(this.#owner.keyFile, { force: true });
    if (this.#server.listening) this.#server.close();
  }

  async #listen(): Promise<void> {
    if (this.#server.listening) this.#server.close();
    claimSocketFolder();
    await once(this.#server.listen(this.#owner.socket), 'listening');
  }
}

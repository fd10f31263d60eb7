import { randomBytes } from 'node:crypto';
import { mkdir, rename, rm, rmdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { stateOf, thisProcess } from '../process/owner.js';
import { ignore } from '../support/cleanup.js';
import { codeOf } from '../support/errors.js';
import { compareVersions } from '../support/versions.js';
import { namesIn } from './records.js';

/** Names an installed agent. Without a version, it means the highest one installed. */
export interface AcpInstallationName {
  readonly id: string;
  readonly version?: string;
}

/** An agent in the store. */
export interface AcpInstallation {
  readonly id: string;
  readonly version: string;
  /** New for each installation, even of the same version. */
  readonly installationId: string;
  /** Where the agent's files are. */
  readonly directory: string;
}

export const LONGEST_INSTALL_MS = 24 * 3_600_000;

/** The installing process (PID, start, machine), and a random part. */
export const INSTALLATION_ID = /^([1-9]\d*)-([0-9a-f]{8})-([0-9a-f]{8})-[0-9a-f]{8}$/;
const SLOT = /^([a-z][a-z0-9-]*)@(\d[\w.+-]*)$/;
const NOT_EMPTY: readonly unknown[] = ['ENOTEMPTY', 'EEXIST'];

/**
 * The store's folders. It needs no lock, because each change is one atomic system call.
 *
 *     data/INSTALLATION/                   receipt.json, files.json and payload/, built in place
 *     installed/ID@VERSION/INSTALLATION/   publishes it, and holds one file for each reference
 *
 * The folder `installed/ID@VERSION` is called the slot. A rename into it publishes an installation, and fails if it is
 * taken. An rmdir withdraws the installation, and fails if a reference is held.
 */
export class Layout {
  readonly #data: string;
  readonly #slots: string;

  constructor(root: string) {
    this.#data = join(root, 'data');
    this.#slots = join(root, 'installed');
  }

  /** By ID, and within an ID from the highest version down. */
  async list(): Promise<AcpInstallation[]> {
    const installations: AcpInstallation[] = [];
    for (const slot of await namesIn(this.#slots, SLOT)) {
      const [id = '', version = ''] = slot.split('@');
      for (const installationId of await namesIn(join(this.#slots, slot), INSTALLATION_ID)) {
        installations.push(this.describe({ id, version, installationId }));
      }
    }
    return installations.sort((a, b) => a.id.localeCompare(b.id, 'en') || compareVersions(b.version, a.version));
  }

  async find({ id, version }: AcpInstallationName): Promise<AcpInstallation | undefined> {
    return (await this.list()).find((found) => found.id === id && (version ?? found.version) === found.version);
  }

  describe({ id, version, installationId }: Omit<AcpInstallation, 'directory'>): AcpInstallation {
    return { id, version, installationId, directory: join(this.#data, installationId, 'payload') };
  }

  dataFolder({ installationId }: AcpInstallation): string {
    return join(this.#data, installationId);
  }

  referenceFolder(installation: AcpInstallation): string {
    return join(this.#slot(installation), installation.installationId);
  }

  /** Makes a folder for an installation that nobody else can see yet. */
  async begin(id: string, version: string): Promise<AcpInstallation> {
    const { pid, started, machine } = thisProcess();
    const installationId = [pid, started, machine, randomBytes(4).toString('hex')].join('-');
    const installation = this.describe({ id, version, installationId });
    await mkdir(this.#slots, { recursive: true, mode: 0o700 });
    await mkdir(this.dataFolder(installation), { recursive: true });
    return installation;
  }

  /** Returns false if another installation has the slot. */
  async publish(installation: AcpInstallation): Promise<boolean> {
    const draft = join(this.dataFolder(installation), 'slot');
    await mkdir(join(draft, installation.installationId), { recursive: true });
    return unlessOccupied(rename(draft, this.#slot(installation)));
  }

  /** Returns false if a reference is held. */
  async withdraw(installation: AcpInstallation): Promise<boolean> {
    if (!(await unlessOccupied(rmdir(this.referenceFolder(installation))))) return false;
    // Failure is fine: an empty slot counts as no installation, and a new one may have filled it already.
    await rmdir(this.#slot(installation)).catch(ignore);
    return true;
  }

  discard(installation: AcpInstallation): Promise<void> {
    return rm(this.dataFolder(installation), { recursive: true, force: true, maxRetries: 3 });
  }

  /** Deletes what a killed installation or removal left behind. */
  async sweep(): Promise<void> {
    const finished: string[] = [];
    for (const name of await namesIn(this.#data, INSTALLATION_ID)) {
      if (await this.#installerIsGone(name)) finished.push(name);
    }
    // Listed after checking the installers: one that was already dead cannot publish after this listing.
    const published = new Set((await this.list()).map(({ installationId }) => installationId));
    for (const name of finished.filter((candidate) => !published.has(candidate))) {
      await rm(join(this.#data, name), { recursive: true, force: true }).catch(ignore);
    }
  }

  async #installerIsGone(installationId: string): Promise<boolean> {
    const [, pid, started = '', machine = ''] = INSTALLATION_ID.exec(installationId) ?? [];
    if (stateOf({ pid: Number(pid), started, machine }) === 'dead') return true;
    const stats = await stat(join(this.#data, installationId)).catch(ignore);
    return stats !== undefined && Date.now() - stats.mtimeMs > 2 * LONGEST_INSTALL_MS;
  }

  #slot({ id, version }: AcpInstallation): string {
    return join(this.#slots, `${id}@${version}`);
  }
}

async function unlessOccupied(change: Promise<void>): Promise<boolean> {
  try {
    await change;
    return true;
  } catch (error) {
    if (NOT_EMPTY.includes(codeOf(error))) return false;
    throw error;
  }
}

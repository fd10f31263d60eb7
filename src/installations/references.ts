import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { ownerSchema, stateOf, thisProcess } from '../process/owner.js';
import { ignore } from '../support/cleanup.js';
import { parseOptions } from '../support/options.js';
import { AcpRegistryError } from './errors.js';
import { type AcpInstallation, INSTALLATION_ID, type Layout } from './layout.js';
import { identity } from './plan.js';
import { namesIn, readRecord, writeRecord } from './records.js';

/** Keeps one installation from being removed. It is plain JSON, and any process may release it. */
export interface AcpInstallationReference {
  readonly id: string;
  readonly version: string;
  readonly installationId: string;
  readonly referenceId: string;
}

/** A reference, with what is known of the process that acquired it. */
export interface AcpHeldReference extends AcpInstallationReference {
  /** `unknown` for a process on another machine or in another container, and for a record that cannot be read. */
  readonly owner: 'alive' | 'dead' | 'unknown';
  readonly pid?: number;
  readonly acquiredAt?: string;
}

const REFERENCE_ID = /^[0-9a-f-]{36}$/;
const referenceSchema = z.object({
  ...identity,
  installationId: z.string().regex(INSTALLATION_ID),
  referenceId: z.string().regex(REFERENCE_ID),
});
const recordSchema = z.object({ formatVersion: z.literal(1), owner: ownerSchema, acquiredAt: z.iso.datetime() });

/** The references of one store. */
export class References {
  readonly #layout: Layout;

  constructor(layout: Layout) {
    this.#layout = layout;
  }

  /** Fails with ENOENT if the installation has just been withdrawn. */
  async add(installation: AcpInstallation): Promise<AcpInstallationReference> {
    const { id, version, installationId } = installation;
    const referenceId = randomUUID();
    const record = { owner: thisProcess(), acquiredAt: new Date().toISOString() };
    // Written outside the references folder, where a temporary file left by a kill would block removal.
    const draft = join(this.#layout.dataFolder(installation), referenceId);
    await writeRecord(draft, record);
    await rename(draft, this.#path(installation, referenceId));
    return { id, version, installationId, referenceId };
  }

  async list(installation: AcpInstallation): Promise<AcpHeldReference[]> {
    const { id, version, installationId } = installation;
    const held: AcpHeldReference[] = [];
    for (const referenceId of await namesIn(this.#layout.referenceFolder(installation), REFERENCE_ID)) {
      const path = this.#path(installation, referenceId);
      const record = await readRecord(path, recordSchema, 'Release it.').catch(ignore);
      const reference = { id, version, installationId, referenceId };
      if (record)
        held.push({ ...reference, owner: stateOf(record.owner), pid: record.owner.pid, acquiredAt: record.acquiredAt });
      else if (existsSync(path)) held.push({ ...reference, owner: 'unknown' });
    }
    return held;
  }

  /** The installation that a reference still holds. */
  require(reference: AcpInstallationReference): AcpInstallation {
    const { installation, path } = this.#locate(reference);
    if (existsSync(path)) return installation;
    const message = `This reference to ${installation.id}@${installation.version} was released. Acquire another.`;
    throw new AcpRegistryError('registry_reference_released', message);
  }

  async delete(reference: AcpInstallationReference): Promise<void> {
    await rm(this.#locate(reference).path, { force: true });
  }

  #locate(reference: AcpInstallationReference): { installation: AcpInstallation; path: string } {
    const checked = parseOptions(referenceSchema, reference, 'reference');
    const installation = this.#layout.describe(checked);
    return { installation, path: this.#path(installation, checked.referenceId) };
  }

  #path(installation: AcpInstallation, referenceId: string): string {
    return join(this.#layout.referenceFolder(installation), referenceId);
  }
}

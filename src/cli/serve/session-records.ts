import { mkdir, readFile, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { bindingSchema } from '../../session/binding.js';
import type { SessionBinding } from '../../session/index.js';
import { ignore } from '../../support/cleanup.js';
import { sha256 } from '../../support/digest.js';
import { ifMissing, messageOf } from '../../support/errors.js';
import { listNotes } from '../copies/copy-conversations.js';
import { CommandError } from '../failures.js';
import { sessionsFolder } from '../named-sessions.js';

/** An editor opens many sessions that never get a prompt. They are kept apart, so that they push out no other. */
const MAX_RECORDS = { prompted: 1000, empty: 100 };

const paths = z.array(z.string()).optional();
const recordSchema = z.object({
  version: z.literal(1, 'a newer acp-host wrote it'),
  sessionId: z.string(),
  updatedAt: z.string(),
  title: z.string().optional(),
  isPrompted: z.boolean(),
  binding: bindingSchema,
  sandbox: z.union([
    z.literal(false),
    z.object({
      allowRead: paths,
      allowWrite: paths,
      hide: paths,
      allowHost: paths,
      sandboxHome: z.string().optional(),
    }),
  ]),
  isolateExclude: paths,
});

/** What an editor's session ID stands for: its conversation, its sandbox and its private copy. */
export type SessionRecord = z.infer<typeof recordSchema>;

/** The records of one folder, on one machine. */
export class SessionRecords {
  readonly #folder: string;

  constructor({ cwd, location }: Pick<SessionBinding, 'cwd' | 'location'>) {
    this.#folder = join(dirname(sessionsFolder()), 'editor-sessions', sha256(JSON.stringify([cwd, location])));
  }

  /** Also finds a record by the agent's own ID, which must not lead around it. */
  async find(id: string): Promise<SessionRecord | undefined> {
    const own = (await read(this.#fileOf(id, 'prompted'))) ?? (await read(this.#fileOf(id, 'empty')));
    return own ?? (await this.list()).find(({ binding }) => binding.conversationId === id);
  }

  /** Those that had a prompt, the latest first. */
  async list(): Promise<SessionRecord[]> {
    const records: SessionRecord[] = [];
    for (const file of await listNotes(join(this.#folder, 'prompted'))) {
      const record = await read(file).catch(ignore);
      if (record) records.push(record);
    }
    return records;
  }

  async save(record: SessionRecord): Promise<void> {
    const kind = record.isPrompted ? 'prompted' : 'empty';
    const file = this.#fileOf(record.sessionId, kind);
    await mkdir(dirname(file), { recursive: true, mode: 0o700 });
    await writeFileAtomic(file, `${JSON.stringify(record)}\n`, { mode: 0o600 });
  }

  async removeOldest(): Promise<void> {
    for (const [kind, count] of Object.entries(MAX_RECORDS))
      for (const file of (await listNotes(join(this.#folder, kind))).slice(count)) await rm(file, { force: true });
  }

  #fileOf(sessionId: string, kind: keyof typeof MAX_RECORDS): string {
    return join(this.#folder, kind, `${sha256(sessionId)}.json`);
  }
}

async function read(file: string): Promise<SessionRecord | undefined> {
  const text = await readFile(file, 'utf8').catch(ifMissing);
  try {
    return text === undefined ? undefined : recordSchema.parse(JSON.parse(text));
  } catch (error) {
    const cause = error instanceof z.ZodError ? error.issues[0]?.message : messageOf(error);
    throw new CommandError(
      'resume_mismatch',
      `The session's record ${file} cannot be read: ${cause}. Start a new session.`,
    );
  }
}

import { appendFileSync, renameSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { identityOf } from '../../process/file-lock.js';
import { ifMissing, messageOf } from '../../support/errors.js';
import { maskSecrets, secretStartIn } from '../../support/mask-secrets.js';
import { shorten } from '../../support/text.js';
import { screen } from '../view/screen.js';
import { warning } from '../view/style.js';
import { JournalReader } from './reader.js';
import { type Ending, type Fact, type JournalRecord, journalFilesOf, stamped } from './records.js';

/** A full part replaces the one before it, so a journal holds up to twice this. */
const MAX_PART_BYTES = 8 * 2 ** 20;
export const MAX_TEXT_LENGTH = 2 ** 15;
/** Any other field may quote a secret that the agent was given. */
const OWN_FIELDS = ['type', 'at', 'promptId', 'requestId', 'process', 'outcome'];
const CLEAN_END = '"type":"closed"}\n';

/** Writes a named session's journal. Only the holder of the session's lock may open one. */
export class Journal {
  readonly #files: readonly [older: string, current: string];
  readonly #secrets: readonly string[];
  readonly #unfinished = new Map<string, JournalRecord[]>();
  #bytes = 0;
  #isMidLine = false;
  #hasWarned = false;

  private constructor(file: string, secrets: readonly string[]) {
    this.#secrets = secrets;
    this.#files = journalFilesOf(file);
  }

  /** Ends the prompts that a killed process left, and says what became of them. */
  static async open(file: string, secrets: readonly string[]): Promise<Journal> {
    const journal = new Journal(file, secrets);
    const { size, tail } = await readTail(journal.#files[1]);
    journal.#bytes = size;
    journal.#isMidLine = size > 0 && !tail.endsWith('\n');
    if (tail === CLEAN_END) return journal;
    await using reader = new JournalReader(file);
    const prompts = (await reader.read()).filter((record) => record.type === 'prompt');
    for (const ending of reader.supplied) {
      journal.add(ending);
      const text = prompts.find(({ promptId }) => promptId === ending.promptId)?.text ?? '';
      screen.note(warning(`The earlier prompt "${shorten(text, 60)}" is not sent again. ${ending.failure?.message}`));
    }
    return journal;
  }

  /** A failure to write is told once, and does not stop the turn. */
  add(fact: Fact): void {
    try {
      this.#write(stamped('text' in fact ? { ...fact, text: this.#fit(fact.text) } : fact));
    } catch (error) {
      if (!this.#hasWarned) screen.note(warning(`The session's journal is incomplete: ${messageOf(error)}`));
      this.#hasWarned = true;
    }
  }

  /** Throws if it cannot be written, as `markSent` does. After a kill, these two records tell what was sent. */
  addPrompt(promptId: string, text: string): void {
    if (this.#unfinished.has(promptId)) return;
    const owner = identityOf(process.pid) ?? '';
    const record = stamped({ type: 'prompt', promptId, text: this.#fit(text), process: owner });
    this.#write(record);
    this.#unfinished.set(promptId, [record]);
  }

  markSent(promptId: string): void {
    const record = stamped({ type: 'sent', promptId });
    this.#write(record, { flush: true });
    this.#unfinished.get(promptId)?.push(record);
  }

  /** Only a prompt's first ending counts. */
  end(ending: Ending): void {
    if (!this.#unfinished.has(ending.promptId)) return;
    this.add(ending);
    this.#unfinished.delete(ending.promptId);
  }

  /** Mask a text before it is cut, since a part of a secret is not recognised. */
  mask(text: string): string {
    return maskSecrets(text, this.#secrets);
  }

  /** How many characters at the end of an unfinished text could be the start of a secret. */
  secretStartIn(text: string): number {
    return secretStartIn(text, this.#secrets);
  }

  #fit(text: string): string {
    return shorten(this.mask(text), MAX_TEXT_LENGTH);
  }

  #write(record: JournalRecord, { flush = false } = {}): void {
    const [older, current] = this.#files;
    const isFull = this.#bytes >= MAX_PART_BYTES;
    if (isFull) {
      renameSync(current, older);
      this.#bytes = 0;
    }
    const mask = (key: string, value: unknown): unknown =>
      typeof value === 'string' && !OWN_FIELDS.includes(key) ? this.mask(value) : value;
    const records = isFull ? [...[...this.#unfinished.values()].flat(), record] : [record];
    const text = (this.#isMidLine ? '\n' : '') + records.map((each) => `${JSON.stringify(each, mask)}\n`).join('');
    // A write that fails may leave a part of its line.
    this.#isMidLine = true;
    appendFileSync(current, text, { mode: 0o600, flush });
    this.#isMidLine = false;
    this.#bytes += Buffer.byteLength(text);
  }
}

async function readTail(path: string): Promise<{ size: number; tail: string }> {
  const handle = await open(path).catch(ifMissing);
  if (!handle) return { size: 0, tail: '' };
  try {
    const { size } = await handle.stat();
    const length = Math.min(size, CLEAN_END.length);
    const { buffer } = await handle.read(Buffer.alloc(length), 0, length, size - length);
    return { size, tail: buffer.toString() };
  } finally {
    await handle.close();
  }
}

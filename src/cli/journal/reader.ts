import { type FileHandle, open, stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { holdersOf, identityOf } from '../../process/file-lock.js';
import { ifMissing } from '../../support/errors.js';
import { isRecord } from '../../support/options.js';
import { CommandError, EXIT } from '../failures.js';
import { stopSignal } from '../interrupts.js';
import { lockOf } from '../session-files.js';
import {
  type Ending,
  endingAfterKill,
  JOURNAL_VERSION,
  type JournalRecord,
  journalFilesOf,
  stamped,
} from './records.js';

const POLL_MS = 50;

export type SessionState = 'running' | 'waiting' | 'idle' | 'stopped';

/** Reads a journal while it is written, and gives an ending to each prompt whose process was killed. */
export class JournalReader implements AsyncDisposable {
  readonly #file: string;
  readonly #unfinished = new Map<string, { readonly process: string; wasSent: boolean }>();
  readonly #ended = new Set<string>();
  readonly #openApprovals = new Set<string>();
  #handle: FileHandle | undefined;
  #partialLine: Buffer = Buffer.alloc(0);
  /** The endings that this reader supplied. They are not in the file. */
  readonly supplied: Ending[] = [];

  /** `file` is the session's record. */
  constructor(file: string) {
    this.#file = file;
  }

  /** As of the last `read`. */
  get state(): SessionState {
    if (this.#unfinished.size > 0) return this.#openApprovals.size > 0 ? 'waiting' : 'running';
    return holdersOf(lockOf(this.#file)).length > 0 ? 'idle' : 'stopped';
  }

  /** The records that have been added since the last call. */
  async read(): Promise<JournalRecord[]> {
    const first = await this.#readFiles();
    const orphans = [...this.#unfinished].filter(
      ([, { process }]) => identityOf(Number.parseInt(process, 10)) !== process,
    );
    if (orphans.length === 0) return first;
    // The process may have written the ending just before it went.
    const second = await this.#readFiles();
    const endings = orphans
      .filter(([id]) => !this.#ended.has(id))
      .map(([id, { wasSent }]) => endingAfterKill(id, wasSent));
    this.supplied.push(...endings);
    return [...first, ...second, ...endings.map(stamped).filter((record) => this.#note(record))];
  }

  /** Waits a moment, and reads again. */
  async readLater(): Promise<JournalRecord[]> {
    await sleep(POLL_MS);
    stopSignal.throwIfAborted();
    return this.read();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#handle?.close();
  }

  async #readFiles(): Promise<JournalRecord[]> {
    const [older, current] = journalFilesOf(this.#file);
    this.#handle ??= (await open(older).catch(ifMissing)) ?? (await open(current).catch(ifMissing));
    if (!this.#handle) return [];
    const latest = await stat(current).catch(ifMissing);
    const records = await this.#readOn(this.#handle);
    if (!latest || latest.ino === (await this.#handle.stat()).ino) return records;
    await this.#handle.close();
    this.#partialLine = Buffer.alloc(0);
    this.#handle = await open(current).catch(ifMissing);
    return this.#handle ? records.concat(await this.#readOn(this.#handle)) : records;
  }

  async #readOn(handle: FileHandle): Promise<JournalRecord[]> {
    const bytes = Buffer.concat([this.#partialLine, await handle.readFile()]);
    const end = bytes.lastIndexOf('\n') + 1;
    this.#partialLine = bytes.subarray(end);
    const lines = bytes.toString('utf8', 0, end).split('\n');
    return lines.flatMap((line) => parseRecord(line) ?? []).filter((record) => this.#note(record));
  }

  /** Returns false for a repeat. Each part of a journal begins with the prompts that were unfinished then. */
  #note(record: JournalRecord): boolean {
    if (record.type === 'approval') this.#openApprovals.add(record.requestId);
    else if (record.type === 'decision') this.#openApprovals.delete(record.requestId);
    else if (record.type === 'prompt') {
      if (this.#unfinished.has(record.promptId)) return false;
      this.#unfinished.set(record.promptId, { process: String(record.process), wasSent: false });
    } else if (record.type === 'sent') {
      const prompt = this.#unfinished.get(record.promptId);
      if (!prompt || prompt.wasSent) return false;
      prompt.wasSent = true;
    } else if (record.type === 'ending') {
      if (this.#ended.has(record.promptId)) return false;
      if (this.#unfinished.get(record.promptId)?.wasSent) this.#openApprovals.clear();
      this.#ended.add(record.promptId);
      this.#unfinished.delete(record.promptId);
    }
    return true;
  }
}

/** Waits for the ending of a prompt, by default the latest. Gives nothing if the journal has no such prompt. */
export async function waitForEnding(
  file: string,
  { promptId, onWaiting }: { readonly promptId?: string; readonly onWaiting?: () => void },
): Promise<{ ending: Ending; text: string } | undefined> {
  await using reader = new JournalReader(file);
  let records = await reader.read();
  const prompts = records.flatMap((record) => (record.type === 'prompt' ? record.promptId : []));
  const id = promptId ?? prompts.at(-1);
  if (id === undefined || !prompts.includes(id)) return undefined;
  for (let text = ''; ; records = await reader.readLater()) {
    for (const record of records) {
      if (record.type === 'ending' && record.promptId === id) return { ending: record, text };
      if (record.type === 'answer' && record.promptId === id)
        text += (text && !record.continues ? '\n\n' : '') + record.text;
    }
    if (reader.state === 'waiting' && records.some(({ type }) => type === 'approval')) onWaiting?.();
  }
}

/** A line that was torn by a kill or a full disk gives nothing. */
function parseRecord(line: string): JournalRecord | undefined {
  let value: unknown;
  try {
    value = JSON.parse(line.trim());
  } catch {
    return undefined;
  }
  if (!isRecord(value) || typeof value.version !== 'number' || typeof value.at !== 'string') return undefined;
  if (value.version === JOURNAL_VERSION) return value as unknown as JournalRecord;
  const message = "A newer acp-host wrote this session's journal. Upgrade, or delete the session.";
  throw new CommandError('session_record_invalid', message, EXIT.failed);
}

import { closeSync, openSync, writeFileSync } from 'node:fs';
import { retryableCleanup } from '../../support/cleanup.js';
import { codeOf, messageOf } from '../../support/errors.js';
import { isRecord } from '../../support/options.js';
import { formatBytes } from '../../support/text.js';
import type { AcpDiagnostic } from '../../transport/diagnostics.js';
import { HEADER, MAX_RECORDING_BYTES, type RecordedLine, RecordingError } from './format.js';
import { createMasker } from './masker.js';

/** Writes one connection's traffic to a file. */
export interface Recorder {
  /** Pass it, unbound, to `openSession` or the driver. It never throws. */
  readonly onDiagnostic: (diagnostic: AcpDiagnostic) => void;
  /** Closes the file, and rejects if anything is missing from it. */
  readonly close: () => Promise<void>;
}

/** Records one connection to a new file, with the values of headers and environment variables masked. */
export function createRecorder(file: string): Recorder {
  const descriptor = createFile(file);
  const masker = createMasker();
  let state: 'recording' | 'closed' | RecordingError = 'recording';
  let bytes = 0;
  let connections = 0;

  function append(row: object): void {
    // Some line readers take these two for line ends.
    const json = JSON.stringify(row, masker).replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029');
    bytes += Buffer.byteLength(json) + 1;
    if (bytes > MAX_RECORDING_BYTES) throw new Error(`it reached the limit of ${formatBytes(MAX_RECORDING_BYTES)}`);
    // A diagnostic cannot wait, so only a synchronous write keeps a fast agent from filling memory.
    writeFileSync(descriptor, `${json}\n`);
  }

  function record(entry: RecordedLine): void {
    if (entry.from === 'client' && entry.message?.method === 'initialize' && ++connections > 1) {
      throw new Error('a second connection began. Use one recorder, and one driver, for each session');
    }
    append(entry);
  }

  function attempt(write: () => void): void {
    if (state !== 'recording') return;
    try {
      write();
    } catch (cause) {
      const message = `The recording ${file} is incomplete: ${messageOf(cause)}.`;
      state = new RecordingError('recording_failed', message, { cause });
    }
  }

  const closeFile = retryableCleanup(() => closeSync(descriptor));
  attempt(() => append(HEADER));
  return {
    onDiagnostic(diagnostic) {
      if (diagnostic.kind === 'frame') attempt(() => record(entryOf(diagnostic.from, diagnostic.text)));
    },
    async close() {
      if (state === 'recording') state = 'closed';
      await closeFile();
      if (state !== 'closed') throw state;
    },
  };
}

function createFile(file: string): number {
  try {
    return openSync(file, 'wx', 0o600);
  } catch (cause) {
    const reason = codeOf(cause) === 'EEXIST' ? 'it exists. Delete it, or choose another name.' : messageOf(cause);
    throw new RecordingError('recording_failed', `Cannot record to ${file}: ${reason}`, { cause });
  }
}

function entryOf(from: RecordedLine['from'], text: string): RecordedLine {
  try {
    const message: unknown = JSON.parse(text);
    return isRecord(message) ? { from, message } : { from, text };
  } catch {
    return { from, text };
  }
}

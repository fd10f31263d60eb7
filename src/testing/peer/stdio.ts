import type { Readable, Writable } from 'node:stream';
import { ReadableStream, WritableStream } from 'node:stream/web';
import { setImmediate } from 'node:timers/promises';
import { ndJsonStream } from '@agentclientprotocol/sdk';
import { ignore } from '../../support/cleanup.js';
import { onAbort } from '../../support/deadline.js';
import type { ExitStatus } from '../../support/errors.js';

const BYTES_BETWEEN_PAUSES = 16 * 1024;

/** A JSON-RPC message: a request, a notification or a response. */
export interface WireMessage {
  readonly id?: string | number | null;
  readonly method?: string;
  readonly params?: unknown;
  readonly result?: unknown;
  readonly error?: { readonly code: number; readonly message: string; readonly data?: unknown };
}

/** What a test agent has of its process, whether that is a real one or not. */
export interface Stdio {
  /** Ends when the host closes the agent's stdin. */
  readonly messages: AsyncIterable<WireMessage>;
  /** Resolves once the stream has room again, and rejects if the host has stopped listening for good. */
  stdout(data: string | Uint8Array): Promise<void>;
  stderr(text: string): void;
  exit(status: ExitStatus): Promise<void>;
}

/** Plays an agent until the host closes its stdin. */
export type Serve = (stdio: Stdio) => Promise<void>;

export function processStdio(): Stdio {
  const { stdin, stdout, stderr } = process;
  stderr.on('error', ignore);
  return {
    messages: readMessages(stdin),
    stdout: writerTo(stdout),
    stderr: (text) => void stderr.write(text),
    async exit({ exitCode, signal }) {
      await new Promise((flushed) => stderr.write('', flushed));
      if (signal) process.kill(process.pid, signal);
      else process.exit(exitCode);
    },
  };
}

export async function* readMessages(input: Readable): AsyncGenerator<WireMessage> {
  try {
    yield* ndJsonStream(new WritableStream(), ReadableStream.from<Uint8Array>(input)).readable;
  } catch (error) {
    // To a process, a pipe that its host destroyed is a pipe that ended.
    if (!input.destroyed) throw error;
  }
}

/** After `releasing` aborts, writes no longer wait for room: an agent held back would never see its stdin end. */
export function writerTo(output: Writable, releasing?: AbortSignal): Stdio['stdout'] {
  let bytesSincePause = 0;
  output.on('error', ignore);
  return async (data) => {
    let unsubscribe = ignore;
    await new Promise<void>((resolve, reject) => {
      output.write(data, (error) => (error ? reject(error) : resolve()));
      unsubscribe = onAbort(releasing, () => resolve());
    }).finally(unsubscribe);

    // A reader that keeps up never makes us wait, and a cancel would then never be read.
    bytesSincePause += data.length;
    if (bytesSincePause < BYTES_BETWEEN_PAUSES) return;
    bytesSincePause = 0;
    await setImmediate();
  };
}

export function frameOf(message: WireMessage): string {
  return `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
}

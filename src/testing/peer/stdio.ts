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

/** A test agent's standard streams and exit, whether it runs as a child process or in the test's own. */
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
    // A real process sees a pipe that its host destroyed as a normal end of input, so this is no error.
    if (!input.destroyed) throw error;
  }
}

/** After `releasing` aborts, writes stop waiting for room. A blocked agent would never notice that its stdin ended. */
export function writerTo(output: Writable, releasing?: AbortSignal): Stdio['stdout'] {
  let bytesSincePause = 0;
  output.on('error', ignore);
  return async (data) => {
    let unsubscribe = ignore;
    await new Promise<void>((resolve, reject) => {
      output.write(data, (error) => (error ? reject(error) : resolve()));
      unsubscribe = onAbort(releasing, () => resolve());
    }).finally(unsubscribe);

    // Yield to the event loop now and then. With a fast reader, writes never wait and a cancel would never be read.
    bytesSincePause += data.length;
    if (bytesSincePause < BYTES_BETWEEN_PAUSES) return;
    bytesSincePause = 0;
    await setImmediate();
  };
}

export function frameOf(message: WireMessage): string {
  return `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
}

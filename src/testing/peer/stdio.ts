import type { Readable, Writable } from 'node:stream';
import { ReadableStream, WritableStream } from 'node:stream/web';
import { ndJsonStream } from '@agentclientprotocol/sdk';
import { ignore } from '../../support/cleanup.js';
import type { ExitStatus } from '../../support/errors.js';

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

export function writerTo(output: Writable): Stdio['stdout'] {
  output.on('error', ignore);
  return (data) => new Promise((resolve, reject) => output.write(data, (error) => (error ? reject(error) : resolve())));
}

export function frameOf(message: WireMessage): string {
  return `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
}

import type { Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { ignore } from '../support/cleanup.js';
import type { AcpDiagnostic } from './diagnostics.js';

const TAIL_BYTES = 8192;

export interface StderrTail {
  read(): string;
  detach(): void;
}

/** Always drains stderr, so that the agent never blocks on it, and keeps only its end. */
export function keepStderrTail(
  stderr: Readable | undefined,
  onDiagnostic?: (diagnostic: AcpDiagnostic) => void,
): StderrTail {
  const decoder = new StringDecoder();
  let tail: Buffer = Buffer.alloc(0);
  const onData = (chunk: Uint8Array | string): void => {
    const bytes = typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
    tail = Buffer.concat([tail, bytes.subarray(-TAIL_BYTES)]).subarray(-TAIL_BYTES);
    onDiagnostic?.({ kind: 'stderr', text: decoder.write(bytes) });
  };
  stderr?.on('data', onData).on('error', ignore).resume();
  return {
    read: () => tail.toString(),
    detach: () => void stderr?.off('data', onData).off('error', ignore),
  };
}

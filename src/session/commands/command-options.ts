import * as z from 'zod';

const MAX_COMMAND_LENGTH = 100_000;

/** A line for `/bin/sh`, as in a package script, or a program with its arguments, which are taken literally. */
export type Command = string | readonly string[];

export interface ExecOptions {
  /** Default: as for a prompt, 30 minutes. */
  readonly timeoutMs?: number;
  /** Aborting it ends the command, and rejects with the reason. */
  readonly signal?: AbortSignal;
}

export interface ExecResult {
  /** 128 plus the signal's number if a signal ended it, and 124 if it timed out. */
  readonly exitCode: number;
  /** Its stdout and stderr together. Only the last 1,048,576 characters are kept. */
  readonly output: string;
  readonly truncated: boolean;
  readonly timedOut: boolean;
}

const word = z.string().regex(/^[^\0]*$/, 'A NUL character cannot be passed to a program');

export const commandSchema = z
  .union([word, z.array(word)], 'Expected a shell line, or a program and its arguments')
  .refine((command) => [command].flat()[0]?.trim(), 'It is empty')
  .refine((command) => [command].flat().join(' ').length <= MAX_COMMAND_LENGTH, 'It is over 100,000 characters');

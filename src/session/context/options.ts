import * as z from 'zod';
import { formatBytes } from '../../support/text.js';

/** Some agents take instructions as one argument, and Linux allows 128 KiB for that. */
export const MAX_INSTRUCTIONS_BYTES = 100 * 2 ** 10;
const MAX_DIRECTORIES = 64;
const MAX_COMMANDS = 1000;

/** What a session is given to work with, beside its folder. */
export interface ContextOptions {
  /** Added to the agent's system prompt. Give it again when you resume. Delegates do not get it. */
  readonly instructions?: string;
  /** More folders of the workspace, as paths from `cwd`: for the agent, its delegates, `'edits'` and the sandbox. */
  readonly additionalDirectories?: readonly string[];
  /** Commands that every preset approves, and `allowedBy` too. The whole text of a command must equal an entry. */
  readonly allowCommands?: readonly string[];
}

const text = z
  .string()
  .regex(/\S/, 'It is empty')
  .refine((value) => !value.includes('\0'), 'It has a NUL character');

export const contextOptionsShape = {
  instructions: text
    .refine(
      (value) => Buffer.byteLength(value) <= MAX_INSTRUCTIONS_BYTES,
      `It is larger than ${formatBytes(MAX_INSTRUCTIONS_BYTES)}. Attach the rest to a prompt`,
    )
    .optional(),
  additionalDirectories: z.array(text).max(MAX_DIRECTORIES).optional(),
  allowCommands: z.array(text).max(MAX_COMMANDS).optional(),
};

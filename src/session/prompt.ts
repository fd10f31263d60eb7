import type { StandardSchemaV1 } from '@standard-schema/spec';
import * as z from 'zod';
import type { AgentInputPart } from '../protocol/input.js';
import { invalidOptions } from '../support/errors.js';
import { readImageHeader } from '../support/image-header.js';
import { isRecord } from '../support/options.js';
import { type Command, commandSchema } from './commands/command-options.js';
import { type Attachment, attachmentsSchema } from './context/attachments.js';

/** What a prompt may have beside its text. */
export interface PromptOptions {
  /** The bytes of PNG, JPEG or WebP files. */
  readonly images?: readonly Uint8Array[];
  /** Files to send. One that cannot be used rejects `result`, and nothing is sent. */
  readonly attachments?: readonly Attachment[];
  /** For the whole turn, waits for approval included; the outcome is then `expired`. Default 30 minutes. */
  readonly timeoutMs?: number;
  /** Aborting it cancels the turn. */
  readonly signal?: AbortSignal;
  /** A Zod or other Standard Schema, or a JSON Schema. A completed turn then has `result.output`, which fits it. */
  readonly output?: StandardSchemaV1 | object;
  /** How often to ask again for an answer that does not fit. Default 2, and at most 10. */
  readonly outputRetries?: number;
  /** A command to run after the agent has answered. While it fails, the agent is shown its output and tries again. */
  readonly verify?: Command;
  /** How often the agent may try again. Default 2, and at most 10. */
  readonly verifyRetries?: number;
  /** Compares the workspace before and after the turn, for `result.changes` and `result.patch`. Default: the session's. */
  readonly trackChanges?: boolean;
  /** While a turn is open: throw (the default), wait in the queue, or cancel that turn and go next. */
  readonly ifBusy?: 'throw' | 'queue' | 'interrupt';
}

export const timeoutSchema = z
  .union([z.number().positive(), z.literal(Number.POSITIVE_INFINITY)], 'Expected a positive number')
  .optional();

const isSchema = (value: unknown): boolean => isRecord(value) || '~standard' in Object(value);

export const promptSchema = z
  .strictObject({
    text: z.string(),
    images: z.array(z.instanceof(Uint8Array, { error: 'Expected the bytes of an image file' })).default([]),
    attachments: attachmentsSchema.default([]),
    timeoutMs: timeoutSchema,
    signal: z.instanceof(AbortSignal).optional(),
    output: z
      .custom<NonNullable<PromptOptions['output']>>(isSchema, 'Expected a Standard Schema or a JSON Schema')
      .optional(),
    outputRetries: z.int().min(0).max(10).optional(),
    verify: commandSchema.optional(),
    verifyRetries: z.int().min(0).max(10).optional(),
    trackChanges: z.boolean().optional(),
    ifBusy: z.enum(['throw', 'queue', 'interrupt']).optional(),
  })
  .refine(({ output, outputRetries }) => output || outputRetries === undefined, 'outputRetries needs output')
  .refine(({ verify, verifyRetries }) => verify || verifyRetries === undefined, 'verifyRetries needs verify')
  .refine(
    ({ text, images, attachments }) => text.trim() !== '' || images.length + attachments.length > 0,
    'It is empty',
  );

export function toParts(text: string, images: readonly Uint8Array[]): AgentInputPart[] {
  return [...(text === '' ? [] : [{ type: 'text', text } as const]), ...images.map(toImagePart)];
}

function toImagePart(bytes: Uint8Array, index: number): AgentInputPart {
  const header = readImageHeader(bytes);
  if (!header) throw invalidOptions(`Invalid prompt: images.${index} is not a PNG, JPEG or WebP image.`);
  const data = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64');
  return { type: 'image', source: { type: 'base64', data, byteSize: bytes.length, ...header } };
}

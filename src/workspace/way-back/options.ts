import { posix } from 'node:path';
import * as z from 'zod';
import type { AgentEventPayload } from '../../protocol/events.js';
import type { ChangedFile } from '../../protocol/items.js';

/** Each path is that of a file or a folder, from the project's folder. */
export interface ApplyOptions {
  /** Protected files whose changes you accept. */
  readonly allow?: readonly string[];
  /** What to leave out. It stays in the copy, to be applied later. */
  readonly exclude?: readonly string[];
}

export interface CommitOptions extends ApplyOptions {
  /** The name of a branch that does not exist yet. */
  readonly branch: string;
  readonly message: string;
}

export interface ApplyResult {
  /** The files that were written or removed. */
  readonly changes: readonly ChangedFile[];
}

export interface CommitResult {
  readonly branch: string;
  /** The new commit's id. */
  readonly commit: string;
  readonly changes: readonly ChangedFile[];
  /** The git settings of yours that the commit does not follow. */
  readonly warnings: readonly AgentEventPayload<'runtime.warning'>[];
}

const pathsSchema = z
  .array(
    z
      .string()
      .transform((path) => posix.normalize(path).replace(/(?<=.)\/$/, ''))
      .refine((path) => !/^(\/|\.\.?(\/|$))/.test(path), 'Name a file or folder in the project, by its relative path'),
  )
  .default([]);
const textSchema = z.string().refine((text) => text.trim() !== '' && !text.includes('\0'), 'Give some text');

export const applyOptionsSchema = z.strictObject({ allow: pathsSchema, exclude: pathsSchema });
export const commitOptionsSchema = applyOptionsSchema.extend({ branch: textSchema, message: textSchema });

import { readFile } from 'node:fs/promises';
import * as z from 'zod';
import { CodedError, messageOf } from '../../support/errors.js';
import { quote } from '../../support/text.js';

const stateSchema = z.object({ kind: z.enum(['file', 'link']), mode: z.int(), id: z.string(), isKept: z.boolean() });
const deltasSchema = z.array(
  z.object({ path: z.string(), before: stateSchema.optional(), after: stateSchema.optional() }),
);
const ledgerSchema = z.object({
  version: z.literal(1),
  /** From the base to what the project has been given. */
  applied: deltasSchema,
  /** What the commits took. Only `after` counts. */
  committed: deltasSchema,
  /** The size and times that each large file had in the project, by those that it has in the base. */
  originals: z.record(z.string(), z.string()),
  /** The id of each large file's content, by the size and times that a snapshot knows it by. */
  largeIds: z.record(z.string(), z.string()),
});

/** What of a copy's work has gone back. */
export type Ledger = z.output<typeof ledgerSchema>;

export async function readLedger(file: string): Promise<Ledger> {
  try {
    return ledgerSchema.parse(JSON.parse(await readFile(file, 'utf8')));
  } catch (cause) {
    const reason = cause instanceof z.ZodError ? 'Another version of acp-host wrote it.' : messageOf(cause);
    const message = `The record in ${quote(file, 1000)} cannot be used, so take the work from the copy by hand. ${reason}`;
    throw new CodedError('changes_untrackable', message, { cause });
  }
}

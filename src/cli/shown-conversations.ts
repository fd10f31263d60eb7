import { mkdir, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import type { StoredSession } from '../session/index.js';
import { ifMissing } from '../support/errors.js';
import { CommandError, EXIT } from './failures.js';
import { sessionsFolder } from './named-sessions.js';

const MAX_ENTRIES = 1000;

/** Some agents count a replay as a use. Each entry has the time that they then gave, and that of the last real use. */
const fileSchema = z.lazy(() =>
  z.object({
    version: z.literal(1),
    shown: z.array(z.object({ conversationId: z.string(), shownAt: z.string(), usedAt: z.string() })),
  }),
);

type Entry = z.infer<typeof fileSchema>['shown'][number];

/** The agent's list as it would be if `history show` had opened none of it. */
export async function withoutShowings(stored: readonly StoredSession[]): Promise<StoredSession[]> {
  const entries = new Map((await readEntries()).map((entry) => [entry.conversationId, entry]));
  const corrected = stored.map((each) => {
    const entry = entries.get(each.binding.conversationId);
    return entry && entry.shownAt === each.updatedAt ? { ...each, updatedAt: entry.usedAt } : each;
  });
  const timeOf = ({ updatedAt = '' }: StoredSession): number => Date.parse(updatedAt) || 0;
  return corrected.sort((one, other) => timeOf(other) - timeOf(one));
}

export async function noteShowing(entry: Entry): Promise<void> {
  const others = (await readEntries()).filter(({ conversationId }) => conversationId !== entry.conversationId);
  await mkdir(dirname(fileOf()), { recursive: true, mode: 0o700 });
  const shown = [...others, entry].slice(-MAX_ENTRIES);
  await writeFileAtomic(fileOf(), `${JSON.stringify({ version: 1, shown })}\n`, { mode: 0o600 });
}

async function readEntries(): Promise<Entry[]> {
  const text = await readFile(fileOf(), 'utf8').catch(ifMissing);
  try {
    return text === undefined ? [] : fileSchema.parse(JSON.parse(text)).shown;
  } catch {
    const message = `${fileOf()} is damaged, or comes from a newer acp-host. Delete it, or upgrade.`;
    throw new CommandError('session_record_invalid', message, EXIT.failed);
  }
}

function fileOf(): string {
  return join(dirname(sessionsFolder()), 'shown-conversations.json');
}

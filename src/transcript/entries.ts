// The only code that writes a transcript's list of entries, so that the limits hold after every change.
// It writes the list in place, so callers pass a transcript from `withOwnEntries`.
import { fitJson, startOf } from './fit.js';
import type { EntryBase, EntryContent, ItemContent, Scope, Transcript, TranscriptEntry } from './types.js';

export type Origin = Pick<EntryBase, 'sessionId' | 'turnId' | 'occurredAt' | 'truncated'>;
export type ItemEntry = EntryBase & ItemContent;

export function withOwnEntries(transcript: Transcript): Transcript {
  return { ...transcript, entries: transcript.entries.slice() };
}

export function addEntry(transcript: Transcript, origin: Origin, content: EntryContent): Transcript {
  const id = transcript.dropped.entries + transcript.entries.length;
  return store(transcript, makeEntry(transcript, id, origin, content));
}

/** The entry keeps its place, its ID and its streamed text. */
export function replaceEntry(transcript: Transcript, old: TranscriptEntry, content: EntryContent): Transcript {
  const entry = makeEntry(transcript, old.id, old, content);
  if (!('text' in old && 'text' in entry)) return store(transcript, entry);
  return store(transcript, { ...entry, text: old.text, size: entry.size + old.text.length });
}

/** Reads only the length of the earlier text. Engines join strings without copying them until they are read. */
export function appendText(transcript: Transcript, entry: ItemEntry, delta: string): Transcript {
  const room = maxPartSize(transcript) - entry.text.length;
  if (delta.length <= room)
    return store(transcript, { ...entry, text: entry.text + delta, size: entry.size + delta.length });

  // A slice alone would keep the whole of a huge delta alive.
  const kept = fitJson(startOf(delta, room), Number.POSITIVE_INFINITY).copy;
  const dropped = { ...transcript.dropped, characters: transcript.dropped.characters + delta.length - kept.length };
  const cut: ItemEntry = { ...entry, text: entry.text + kept, size: entry.size + kept.length, truncated: true };
  return store({ ...transcript, dropped }, cut);
}

/** Gives the status `unknown` to the chosen entries, if they are still open. */
export function markUnknown(transcript: Transcript, isChosen: (entry: TranscriptEntry) => boolean): Transcript {
  let entries: TranscriptEntry[] | undefined;
  transcript.entries.forEach((entry, index) => {
    const isOpen = 'status' in entry && (entry.status === 'pending' || entry.status === 'in_progress');
    if (!isOpen || !isChosen(entry)) return;
    entries = transcript.entries as TranscriptEntry[];
    entries[index] = { ...entry, status: 'unknown' };
  });
  return entries ? { ...transcript, entries } : transcript;
}

/** The newest match in a turn. The search stops at the ending of an earlier turn that had the same IDs. */
export function findEntry<Found extends TranscriptEntry>(
  { entries }: Transcript,
  scope: Scope,
  matches: (entry: TranscriptEntry) => entry is Found,
): Found | undefined {
  const found = entries.findLast((entry) => (entry.kind === 'ending' || matches(entry)) && isInScope(entry, scope));
  return found && matches(found) ? found : undefined;
}

export function isInScope(entry: Scope, { sessionId, turnId }: Scope): boolean {
  return entry.turnId === turnId && entry.sessionId === sessionId;
}

/** The limit on an entry's streamed text, and again on the rest of it, so that one entry never fills a transcript. */
function maxPartSize({ limits }: Transcript): number {
  return Math.floor(limits.maxCharacters / 4);
}

function makeEntry(transcript: Transcript, id: number, origin: Origin, content: EntryContent): TranscriptEntry {
  const { sessionId, turnId, occurredAt, truncated } = origin;
  const whole = { ...content, id, sessionId, turnId, occurredAt, truncated, size: 0 };
  const { copy, size, wasCut } = fitJson(whole, maxPartSize(transcript));
  return wasCut ? { ...copy, size, truncated: true } : { ...copy, size };
}

/** Puts an entry in the place that its ID gives it, then drops the oldest entries until the limits hold. */
function store(transcript: Transcript, entry: TranscriptEntry): Transcript {
  const { maxEntries, maxCharacters } = transcript.limits;
  const index = entry.id - transcript.dropped.entries;
  const replaced = transcript.entries[index];
  const entries = transcript.entries as TranscriptEntry[];
  entries[index] = entry;
  let size = transcript.size - (replaced?.size ?? 0) + entry.size;
  let { dropped } = transcript;

  while (entries.length > maxEntries || size > maxCharacters) {
    const oldest = entries.shift();
    if (!oldest) break;
    size -= oldest.size;
    const characters = dropped.characters + ('text' in oldest ? oldest.text.length : 0);
    dropped = { entries: dropped.entries + 1, characters };
  }
  return { ...transcript, entries, dropped, size };
}

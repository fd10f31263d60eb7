import type { FileUIPart } from 'ai';
import { useState } from 'react';

export interface Draft {
  text: string;
  files: FileUIPart[];
  /** Why it came back to the box. */
  failure?: string;
  /** A retry has the same ID, so a message whose reply was lost is not run twice. */
  messageId?: string;
}
export type ChangeDraft = (change: (draft: Draft) => Draft) => void;

export const EMPTY: Draft = { text: '', files: [] };
export const isBlank = ({ text, files }: Draft) => text.trim() === '' && files.length === 0;

/** What is typed or attached in each chat, and not yet sent. */
export function useDrafts() {
  const [drafts, setDrafts] = useState<ReadonlyMap<string, Draft>>(new Map());
  const changerOf =
    (id: string): ChangeDraft =>
    (change) =>
      setDrafts((all) => new Map(all).set(id, change(all.get(id) ?? EMPTY)));
  return { drafts, changerOf };
}

/** Puts a message that failed back in the box, before whatever was typed since. */
export function restored(failed: Draft, typed: Draft): Draft {
  if (isBlank(typed)) return failed;
  const text = [failed.text, typed.text].filter(Boolean).join('\n');
  return { text, files: [...failed.files, ...typed.files], failure: failed.failure };
}

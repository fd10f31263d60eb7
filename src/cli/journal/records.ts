import type { TurnResult } from '../../session/index.js';
import { EXIT, type Failure } from '../failures.js';

export const JOURNAL_VERSION = 1;

/** One line of a journal. Each has the version, so that it can be read whatever became of the lines before it. */
export type JournalRecord = Fact & { readonly version: number; readonly at: string };

export type Fact =
  | { readonly type: 'opened'; readonly agent: string; readonly conversationId: string }
  | { readonly type: 'closed' }
  /** `process` identifies the process that has the prompt. If that is gone, the prompt will get no ending. */
  | { readonly type: 'prompt'; readonly promptId: string; readonly text: string; readonly process: string }
  /** It is on disk before the agent gets the prompt. So a prompt without it was certainly not sent. */
  | { readonly type: 'sent'; readonly promptId: string }
  | { readonly type: 'steer'; readonly text: string }
  /** A long or slow message comes in pieces. Each one after the first has `continues`. */
  | { readonly type: 'answer'; readonly promptId?: string; readonly text: string; readonly continues?: true }
  | { readonly type: 'tool'; readonly text: string; readonly status: string }
  | { readonly type: 'approval'; readonly requestId: string; readonly text: string; readonly delegate?: string }
  | { readonly type: 'decision'; readonly requestId: string; readonly decision: string }
  | { readonly type: 'warning'; readonly code: string; readonly text: string }
  | { readonly type: 'workspace'; readonly action: string; readonly changes: NonNullable<TurnResult['changes']> }
  | Ending;

export interface Ending {
  readonly type: 'ending';
  readonly promptId: string;
  readonly outcome: TurnResult['outcome'] | 'unknown' | 'not_started';
  /** Absent after a success. */
  readonly failure?: Failure;
  readonly result?: Partial<Omit<TurnResult, 'text' | 'patch'>> & { readonly output?: unknown };
}

export function stamped(fact: Fact): JournalRecord {
  return { version: JOURNAL_VERSION, at: new Date().toISOString(), ...fact };
}

/** The journal of the session whose record is in `file`: the older part, and the one that is written to. */
export function journalFilesOf(file: string): readonly [older: string, current: string] {
  const base = file.replace(/\.json$/, '');
  return [`${base}.journal.1`, `${base}.journal`];
}

/** The ending of a prompt whose process was killed. */
export function endingAfterKill(promptId: string, wasSent: boolean): Ending {
  const [outcome, exitCode, message] = wasSent
    ? (['unknown', EXIT.outcomeUnknown, "The turn's outcome is unknown. The process that ran it has gone."] as const)
    : (['not_started', EXIT.failed, 'The prompt was not sent. The process that held it has gone.'] as const);
  return { type: 'ending', promptId, outcome, failure: { exitCode, code: 'owner_lost', message } };
}

import type { TurnResult } from '../../session/index.js';
import { jsonLine, paint, safeLine, safeOutput, safeText, withGutter } from '../view/style.js';
import { describeCost, describeTokens, joinFigures } from '../view/usage.js';
import type { Ending, JournalRecord } from './records.js';

export type LogFormat = 'text' | 'json' | 'markdown';

/** `heading` is in our own words. All that an agent or a user wrote is in `body`. */
interface Block {
  readonly heading: string;
  readonly body?: string;
}

/** A journal's records, as text that cannot act on a terminal or add structure to a page. */
export function formatRecords(records: readonly JournalRecord[], format: LogFormat): string {
  if (format === 'json') return records.map(jsonLine).join('');
  return joinPieces(records)
    .map((record) => {
      const block = describe(record);
      if (!block) return '';
      const time = plain(record.at.replace(/\.\d+/, ''));
      const body = safeText(block.body ?? '').trimEnd();
      return (format === 'text' ? asText : asMarkdown)(time, plain(block.heading), body);
    })
    .join('');
}

function asText(time: string, heading: string, body: string): string {
  const { stdout } = process;
  return `${paint('dim', time, stdout)} ${paint('bold', heading, stdout)}\n${body && `${withGutter(body, stdout)}\n`}`;
}

/** Only a longer row of backticks could end the fence, and the body has none. */
function asMarkdown(time: string, heading: string, body: string): string {
  const longest = (body.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `**${heading}** (${time})\n\n${body && `${fence}text\n${body}\n${fence}\n\n`}`;
}

/** Headings quote statuses from the file, which anything may have written. */
function plain(text: string): string {
  return text.replace(/[^a-z\d ,:'-]/gi, ' ');
}

function joinPieces(records: readonly JournalRecord[]): JournalRecord[] {
  const joined: JournalRecord[] = [];
  for (const record of records) {
    const last = joined.at(-1);
    if (record.type === 'answer' && record.continues && last?.type === 'answer')
      joined[joined.length - 1] = { ...last, text: last.text + record.text };
    else joined.push(record);
  }
  return joined;
}

function describe(record: JournalRecord): Block | undefined {
  switch (record.type) {
    case 'opened':
      return { heading: 'Opened', body: safeLine(`${record.agent}, conversation ${record.conversationId}`) };
    case 'closed':
      return { heading: 'Closed' };
    case 'prompt':
      return { heading: 'Prompt', body: record.text };
    case 'steer':
      return { heading: 'Added to the turn', body: record.text };
    case 'answer':
      return { heading: record.continues ? 'Answer, continued' : 'Answer', body: record.text };
    case 'tool':
      return { heading: `Tool, ${record.status}`, body: record.text };
    case 'approval':
      return { heading: 'Approval asked', body: record.delegate ? `[${record.delegate}] ${record.text}` : record.text };
    case 'decision':
      return { heading: `Approval: ${record.decision}` };
    case 'warning':
      return { heading: 'Warning', body: record.text };
    case 'workspace':
      return { heading: `Workspace: ${record.action}`, body: describeChanges(record.changes).join('\n') };
    case 'ending':
      return { heading: `Ending: ${record.outcome}`, body: describeEnding(record) };
    default:
      return undefined;
  }
}

function describeEnding({ failure, result = {} }: Ending): string {
  const { durationMs, cost, changes, reportedEdits = [], verification } = result;
  const figures = [
    durationMs !== undefined && `${(durationMs / 1000).toFixed(1)} s`,
    describeTokens(result),
    cost && describeCost(cost),
    verification && `the check ${verification.exitCode === 0 ? 'passed' : 'failed'}`,
  ];
  return [
    failure && `${failure.message} [${failure.code}]`,
    joinFigures(figures),
    verification && verification.exitCode !== 0 && safeOutput(verification.output).trimEnd(),
    ...(changes ? describeChanges(changes) : reportedEdits.map((path) => safeLine(`reported as edited: ${path}`))),
  ]
    .filter(Boolean)
    .join('\n');
}

function describeChanges(changes: NonNullable<TurnResult['changes']>): string[] {
  return changes.map(({ changeKind, path }) => safeLine(`${changeKind}: ${path}`));
}

import type { AgentContent } from '../../protocol/index.js';
import type { Transcript, TranscriptEntry } from '../../transcript/index.js';
import { briefLine, paint, safeOutput, safeProse, safeText, withGutter } from './style.js';
import { toolMark } from './tool-view.js';
import { withShortPaths } from './workspace-paths.js';

export interface TranscriptViewOptions {
  /** Where the text will be written, which decides on colour. */
  readonly stream: NodeJS.WriteStream;
  readonly agentName: string;
  /** Adds reasoning, and the output of tools. */
  readonly verbose?: boolean;
  /** Shows only this many entries, from the end. */
  readonly last?: number;
}

type Message = TranscriptEntry & { readonly text: string; readonly details?: { content: readonly AgentContent[] } };

/** A transcript as lines that are safe for a terminal. What was said stands behind a gutter, under who said it. */
export function formatTranscript({ entries, dropped }: Transcript, options: TranscriptViewOptions): string {
  const blocks = entries.flatMap((entry) => formatEntry(entry, options) ?? []);
  const shown = blocks.slice(Math.max(0, blocks.length - (options.last ?? blocks.length)));
  const hidden = dropped.entries + blocks.length - shown.length;
  if (hidden > 0) shown.unshift(paint('dim', `… ${hidden} earlier, not shown`, options.stream));
  return shown.map((block) => `${block}\n`).join('');
}

function formatEntry(entry: TranscriptEntry, options: TranscriptViewOptions): string | undefined {
  const { stream, agentName, verbose } = options;
  switch (entry.kind) {
    case 'user_message':
      return formatMessage('You', entry, stream);
    case 'assistant_message':
    case 'plan_text':
      return formatMessage(entry.parentItemId ? `${agentName}, a sub-agent` : agentName, entry, stream);
    case 'reasoning':
      return verbose ? formatMessage(`${agentName}, reasoning`, entry, stream) : undefined;
    case 'tool':
      return formatTool(entry, options);
    case 'plan':
      return ['Plan', ...entry.steps.map(({ status, text }) => `  ${briefLine(text)} (${status})`)].join('\n');
    case 'ending':
      return entry.outcome === 'completed' ? undefined : paint('yellow', `Outcome: ${entry.outcome}`, stream);
    default:
      return undefined;
  }
}

function formatMessage(speaker: string, { text, details, truncated }: Message, stream: NodeJS.WriteStream): string {
  const words = (stream.isTTY ? safeText : safeProse)(text).trim();
  const media = (details?.content ?? []).map(
    (part) => `[${part.type === 'resource' ? briefLine(part.uri) : part.type}]`,
  );
  const lines = [words, ...media, truncated && '[cut short]'].filter(Boolean);
  return `${paint('bold', briefLine(speaker), stream)}\n${withGutter(lines.join('\n'), stream)}`;
}

function formatTool(tool: TranscriptEntry & { kind: 'tool' }, { stream, verbose }: TranscriptViewOptions): string {
  const { title, details, status, text } = tool;
  const name = briefLine(details?.commandSummary ?? withShortPaths(title ?? details?.toolName ?? 'Tool'));
  const heading = `${toolMark(status, details?.exitCode, stream)} ${name}`;
  if (!verbose) return heading;
  const output = text || (details?.content ?? []).flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n');
  return output.trim() ? `${heading}\n${withGutter(safeOutput(output).trimEnd(), stream)}` : heading;
}

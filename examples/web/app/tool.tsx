import type { ChatMessage } from 'acp-host/ai-sdk';
import type { ChatAddToolApproveResponseFunction } from 'ai';
import { Diff } from './diff.tsx';
import { Question } from './question.tsx';

type ToolPart = Extract<ChatMessage['parts'][number], { type: 'dynamic-tool' }>;

export interface ToolContext {
  cwd?: string;
  /** Absent where no answer could count: in an earlier message, or while the server is away. */
  onAnswer?: ChatAddToolApproveResponseFunction;
}

const LABELS: Record<string, string> = {
  asking: 'Needs approval',
  denied: 'Denied',
  pending: 'Waiting',
  in_progress: 'Running',
  completed: 'Done',
  failed: 'Failed',
  canceled: 'Canceled',
  unknown: 'No result',
};

export function Tool({ part, cwd, onAnswer }: { part: ToolPart } & ToolContext) {
  const { toolKind, commandSummary, exitCode, content, locations } = part.toolMetadata;
  const isAsking = part.state === 'approval-requested';
  const status = isAsking ? 'asking' : part.state === 'output-denied' ? 'denied' : part.toolMetadata.status;
  const output = part.state === 'output-available' ? part.output : part.state === 'output-error' ? part.errorText : '';
  const shorten = (path: string) => (cwd && path.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path);
  const diffs = content.filter((each) => each.type === 'diff');
  // A summary may be cut short, and a person must see all of a command that they approve.
  const { command = commandSummary, description, ...rest } = Object(part.input);
  const isCommand = toolKind === 'execute' && typeof command === 'string';
  const title = isCommand && typeof description === 'string' ? description : (part.title ?? part.toolName);
  const paths = isCommand || diffs.length > 0 ? [] : locations.map(({ path }) => shorten(path));
  const input = JSON.stringify(isCommand ? rest : part.input, null, 2);

  return (
    <section className="tool" data-status={status} aria-label={part.title}>
      <details open={isAsking || isCommand || diffs.length > 0}>
        <summary>
          <span className="title">{title}</span>
          <span className="status">{exitCode ? `Exit ${exitCode}` : LABELS[status]}</span>
        </summary>
        {isCommand && <pre className="command">{command}</pre>}
        {diffs.map(({ path, oldText, newText }) => (
          <Diff key={path + oldText + newText} path={shorten(path)} oldText={oldText} newText={newText} />
        ))}
        {paths.length > 0 && <pre>{paths.join('\n')}</pre>}
        {isAsking && content.map((each) => each.type === 'text' && <pre key={each.text}>{each.text}</pre>)}
        {input !== '{}' && (
          <details className="arguments" open={isAsking && diffs.length === 0}>
            <summary>Arguments</summary>
            <pre>{input}</pre>
          </details>
        )}
        {output && (toolKind !== 'edit' || status !== 'completed') && (
          <pre className="output">{output.replace(/^```\w*\n(.*)\n```\n?$/s, '$1')}</pre>
        )}
        {part.state === 'output-denied' && part.approval.reason && <pre>{part.approval.reason}</pre>}
      </details>
      {isAsking && onAnswer && <Question key={part.approval.id} approval={part.approval} onAnswer={onAnswer} />}
    </section>
  );
}

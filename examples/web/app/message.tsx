import type { ChatMessage } from 'acp-host/ai-sdk';
import { memo } from 'react';
import { Changes } from './changes.tsx';
import { withWholeCodeBlocks } from './code-blocks.ts';
import { Markdown } from './markdown.tsx';
import { Tool, type ToolContext } from './tool.tsx';

const ENDINGS: Record<string, string> = {
  canceled: 'Stopped.',
  expired: 'The turn ran out of time.',
  failed: 'The turn failed.',
  unknown: 'The turn was cut off. The agent may have done any part of the work, so check before you go on.',
  max_tokens: 'The answer reached its length limit.',
  max_turn_requests: 'The agent reached its limit of steps.',
  refusal: 'The agent refused to go on.',
};

export const Message = memo(({ message, ...context }: { message: ChatMessage } & ToolContext) => {
  const { outcome, reason = '', error, usage } = message.metadata ?? {};
  const ending = outcome && (error?.message ?? ENDINGS[outcome] ?? ENDINGS[reason]);
  return (
    <article className={message.role} data-outcome={outcome}>
      {withWholeCodeBlocks(message.parts).map((part, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: Text parts have no ID, and parts keep their order.
        <Part key={index} part={part} isTyped={message.role === 'user'} {...context} />
      ))}
      {ending && <p className={outcome === 'failed' || outcome === 'unknown' ? 'notice bad' : 'notice'}>{ending}</p>}
      {usage?.totalTokens ? <p className="aside">{usage.totalTokens.toLocaleString()} tokens</p> : null}
    </article>
  );
});

function Part({ part, isTyped, ...context }: { part: ChatMessage['parts'][number]; isTyped: boolean } & ToolContext) {
  switch (part.type) {
    case 'text':
      return isTyped ? (
        <p className="bubble" dir="auto">
          {part.text}
        </p>
      ) : (
        <Markdown text={part.text} />
      );
    case 'steering-message':
      return (
        <p className="bubble" dir="auto">
          {part.parts.map(({ text }) => text).join('\n')}
        </p>
      );
    case 'reasoning':
      return (
        <details className="aside">
          <summary>Reasoning</summary>
          <Markdown text={part.text} />
        </details>
      );
    case 'dynamic-tool':
      return <Tool part={part} {...context} />;
    case 'data-changes':
      return <Changes {...part.data} />;
    case 'data-plan':
      return (
        <ol className="plan" aria-label="Plan">
          {part.data.map(({ stepId, text, status }) => (
            <li key={stepId} data-status={status}>
              <span className="mark" role="img" aria-label={status.replace('_', ' ')} />
              {text}
            </li>
          ))}
        </ol>
      );
    case 'data-warning':
      return <p className="aside warning">{part.data.message}</p>;
    case 'data-attachment':
      if (part.data.url) return <img src={part.data.url} alt={part.data.name} />;
      return <span className="badge">{part.data.name}</span>;
    case 'file':
      if (part.mediaType.startsWith('image/')) return <img src={part.url} alt={part.filename ?? 'From the agent'} />;
      return <span className="badge">{part.filename ?? part.mediaType}</span>;
    default:
      return null;
  }
}

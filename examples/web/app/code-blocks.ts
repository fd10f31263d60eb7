import type { ChatMessage } from 'acp-host/ai-sdk';

type Parts = ChatMessage['parts'];

/** Steering cuts the agent's text in two. If it fell inside a code block, this joins the text and puts it after that. */
export function withWholeCodeBlocks(parts: Parts): Parts {
  const shown: Parts = [];
  /** Where the text with an unclosed block is in `shown`. */
  let start: number | undefined;
  for (const part of parts) {
    shown.push(part);
    if (part.type === 'steering-message') continue;
    if (part.type !== 'text') {
      start = undefined;
      continue;
    }
    start ??= shown.length - 1;
    const run = shown.slice(start);
    const text = run.map((each) => (each.type === 'text' ? each.text : '')).join('');
    const fences = text.match(/^ *(```|~~~)/gm) ?? [];
    if (fences.length % 2 === 1) continue;
    shown.splice(start, run.length, { ...part, text }, ...run.filter((each) => each.type !== 'text'));
    start = undefined;
  }
  return shown;
}

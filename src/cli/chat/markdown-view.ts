import type { MarkedToken } from 'marked';
import { type AgentEvent, isAnswerText } from '../../session/index.js';
import { screen } from '../view/screen.js';
import { parseBlocks, renderBlock } from './markdown.js';

/** The parser can take quadratic time, so a longer block is printed in parts. */
const MAX_OPEN_LENGTH = 8192;
/** An open block is parsed again once it has grown by this factor, which keeps the total work linear. */
const GROWTH = 1.25;
const PIECE = /[^\n]{0,1024}\n|[^\n]{1,1024}/gu;

/** Prints the agent's messages block by block. The block that is still growing is shown in the footer. */
export class MarkdownView {
  #open = '';
  /** The start of the open block has been printed, so no blank line goes before the rest. */
  #isContinued = false;
  #parsedLength = 0;
  #preview: string | undefined;

  /** The open block as it would look if it ended now. */
  get preview(): string {
    this.#preview ??= this.#render(parseBlocks(this.#open));
    return this.#preview;
  }

  show(event: AgentEvent): void {
    if (isAnswerText(event)) {
      for (const [piece] of event.payload.delta.replaceAll('\r', '').matchAll(PIECE)) this.#add(piece);
      screen.refresh();
    } else if (event.type === 'item.completed' && event.payload.itemKind === 'assistant_message') this.end();
  }

  end(): void {
    const blocks = parseBlocks(this.#open);
    this.#print(blocks, '');
    if (blocks.length > 0 || this.#isContinued) screen.note('');
    this.#isContinued = false;
  }

  #add(piece: string): void {
    this.#open += piece;
    this.#preview = undefined;
    const isDue = this.#open.length > Math.min(this.#parsedLength * GROWTH, MAX_OPEN_LENGTH);
    if (piece.endsWith('\n') && isDue) this.#printSettled();
    if (this.#open.length <= MAX_OPEN_LENGTH) return;
    const blocks = parseBlocks(this.#open);
    this.#print(blocks, fenceOf(blocks.at(-1)) ?? '');
    this.#isContinued = true;
  }

  /** Prints what no later text can change: all but the last block, a list's earlier items, and lines of code. */
  #printSettled(): void {
    this.#parsedLength = this.#open.length;
    const blocks = parseBlocks(this.#open);
    const last = blocks.pop();
    if (!last) return;
    if (blocks.length > 0 && this.#printBefore(last.raw, blocks)) this.#isContinued = false;
    else if (blocks.length > 0) return;
    const fence = fenceOf(last);
    const item = last.type === 'list' && last.items.length > 1 && last.items.at(-1);
    if (item) {
      if (this.#printBefore(item.raw, [{ ...last, items: last.items.slice(0, -1) }])) this.#isContinued = true;
    } else if (fence && last.type === 'code' && last.text.trim() !== '' && isUnclosed(this.#open)) {
      this.#print([last], fence);
      this.#isContinued = true;
    }
  }

  #printBefore(raw: string, blocks: readonly MarkedToken[]): boolean {
    const start = this.#open.lastIndexOf(raw.trimEnd());
    if (start > 0) this.#print(blocks, this.#open.slice(start));
    return start > 0;
  }

  #print(blocks: readonly MarkedToken[], rest: string): void {
    const text = this.#render(blocks);
    this.#open = rest;
    this.#parsedLength = 0;
    this.#preview = undefined;
    if (text !== '') screen.print(`${text}\n`);
  }

  #render(blocks: readonly MarkedToken[]): string {
    const width = (process.stdout.columns || 80) - 1;
    const shown = blocks.flatMap((block, at) => {
      const isRest = at === 0 && this.#isContinued;
      if (isRest && block.type === 'code' && block.text === '') return [];
      return `${isRest ? '' : '\n'}${renderBlock(block, width)}`;
    });
    return shown.join('\n');
  }
}

function fenceOf(block: MarkedToken | undefined): string | undefined {
  return block?.type === 'code' ? /^ {0,3}(```|~~~).*\n/.exec(block.raw)?.[0] : undefined;
}

function isUnclosed(code: string): boolean {
  return parseBlocks(`${code}more`).length === 1;
}

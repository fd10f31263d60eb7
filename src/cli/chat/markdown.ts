import stringWidth from 'fast-string-width';
import { wrapAnsi } from 'fast-wrap-ansi';
import { lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import { paint, safeText } from '../view/style.js';

const MIN_WIDTH = 10;

/** The blocks of a text. One that is nested too deeply for the parser is a single block of plain text. */
export function parseBlocks(text: string): MarkedToken[] {
  try {
    return withoutSpace(lexer(text));
  } catch {
    return [{ type: 'text', raw: text, text }];
  }
}

/** A block as lines for a terminal. Text is made safe after parsing, so that no entity can become an escape. */
export function renderBlock(block: MarkedToken, width: number): string {
  if (width < MIN_WIDTH) return safeText(block.raw.trimEnd());
  switch (block.type) {
    case 'heading':
      return wrap(emphasize('bold', renderInline(block.tokens), `${'#'.repeat(block.depth)} `, ''), width);
    case 'paragraph':
    case 'text':
      return wrap(renderInline(block.tokens ?? [block]), width);
    case 'code':
      // Code is not wrapped, so that it can be copied.
      return safeText(block.text)
        .split('\n')
        .map((line) => `  ${paint('cyan', line)}`)
        .join('\n');
    case 'blockquote':
      return indent(renderBlocks(block.tokens, width - 2, '\n\n'), paint('dim', '> '));
    case 'list':
      return block.items.map((item) => renderItem(item, width)).join('\n');
    case 'table':
      return renderTable(block, width);
    case 'hr':
      return paint('dim', '─'.repeat(width));
    default:
      return safeText(block.raw.trimEnd());
  }
}

export function wrap(text: string, width: number): string {
  return wrapAnsi(text, width, { hard: true });
}

function withoutSpace(tokens: readonly Token[]): MarkedToken[] {
  return tokens.filter(({ type }) => type !== 'space' && type !== 'checkbox') as MarkedToken[];
}

function renderBlocks(tokens: readonly Token[], width: number, gap: string): string {
  return withoutSpace(tokens)
    .map((block) => renderBlock(block, width))
    .join(gap);
}

function renderItem({ raw, task, checked, tokens }: Tokens.ListItem, width: number): string {
  const marker = `${/^\s*(\d+[.)])/.exec(raw)?.[1] ?? '•'} ${task ? (checked ? '[x] ' : '[ ] ') : ''}`;
  const body = renderBlocks(tokens, width - marker.length, '\n');
  return marker + indent(body, ' '.repeat(marker.length)).slice(marker.length);
}

/** A table that is too wide becomes a list of records. */
function renderTable({ header, rows }: Tokens.Table, width: number): string {
  const names = header.map(({ tokens }) => paint('bold', renderInline(tokens)));
  const body = rows.map((row) => row.map(({ tokens }) => renderInline(tokens)));
  const widths = names.map((_, at) => Math.max(...[names, ...body].map((row) => stringWidth(row[at] ?? ''))));
  if (body.length > 0 && widths.reduce((sum, each) => sum + each + 2, -2) > width)
    return body.map((row) => wrap(row.map((cell, at) => `${names[at]}: ${cell}`).join('\n'), width)).join('\n\n');
  const rule = widths.map((each) => paint('dim', '─'.repeat(each)));
  const pad = (cell: string, at: number): string =>
    cell + ' '.repeat(Math.max(0, (widths[at] ?? 0) - stringWidth(cell)));
  return [names, rule, ...body].map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}

function renderInline(tokens: readonly Token[]): string {
  return withoutSpace(tokens).map(renderSpan).join('');
}

function renderSpan(span: MarkedToken): string {
  switch (span.type) {
    case 'strong':
      return paint('bold', renderInline(span.tokens));
    case 'em':
      return paint('italic', renderInline(span.tokens));
    case 'del':
      return emphasize('strikethrough', renderInline(span.tokens), '~~');
    case 'codespan':
      return emphasize('cyan', safeText(span.text), '`');
    case 'link':
    case 'image':
      // The address is always shown, so that a label cannot disguise it.
      return span.text === span.href
        ? safeText(span.href)
        : `${renderInline(span.tokens)} ${paint('dim', `(${safeText(span.href)})`)}`;
    case 'br':
      return '\n';
    case 'text':
    case 'escape':
      return safeText(span.text);
    default:
      return safeText(span.raw);
  }
}

/** Without colour the marks stay, since they carry meaning. */
function emphasize(style: Parameters<typeof paint>[0], text: string, before: string, after = before): string {
  const painted = paint(style, text);
  return painted === text ? before + text + after : painted;
}

function indent(text: string, margin: string): string {
  return margin + text.replaceAll('\n', `\n${margin}`);
}

const MAX_CANDIDATES = 16;
/** What JSON can have after an opening bracket. It tells a value from brackets in prose. */
const START_OF_VALUE = /\{\s*["}]|\[\s*(?:[\]["{\d-]|true|false|null)/g;
/** A blank line where JSON could not go on: no comma, bracket or key comes before it, and no punctuation after it. */
const END_OF_PARAGRAPH = /(?<=[^\s,[{][ \t\r]*)(?<!"[ \t]*:[ \t\r]*)\n[ \t\r]*\n(?!\s*[,:\]}])/y;

export interface Candidate {
  readonly json: string;
  /** The text that follows it. */
  readonly after: string;
  /** It has its lines to itself, as in a fence, and is not part of a sentence. */
  readonly standsAlone: boolean;
}

/** The parts of a message that may be its JSON, the last first. Nothing inside a broken value counts as one. */
export function findJson(message: string): Candidate[] {
  const text = message.trim();
  const found: [from: number, to: number][] = [];
  const start = new RegExp(START_OF_VALUE);
  for (let match = start.exec(text); match; match = start.exec(text)) {
    start.lastIndex = endOfValue(text, match.index);
    if (found.length >= MAX_CANDIDATES) found.pop();
    found.unshift([match.index, start.lastIndex]);
  }
  const candidates = found.map(([from, to]) => toCandidate(text, from, to));
  const scalar = findScalar(text);
  return scalar === undefined ? candidates : [{ json: scalar, after: '', standsAlone: true }, ...candidates];
}

/** Such as an empty pair of brackets in code, a checkbox or a footnote. */
export function looksLikeProse({ json, standsAlone }: Candidate): boolean {
  return !standsAlone && /^[[{]\s*(\d+\s*)?[\]}]$/.test(json);
}

function toCandidate(text: string, from: number, to: number): Candidate {
  const after = text.slice(to);
  return { json: text.slice(from, to), after, standsAlone: startsLine(text, from) && /^[ \t\r]*(\n|$)/.test(after) };
}

function startsLine(text: string, index: number): boolean {
  let start = index;
  while (text[start - 1] === ' ' || text[start - 1] === '\t') start--;
  return start === 0 || text[start - 1] === '\n';
}

/** A value that never closes ends with its fence, or with the text. A bracket in a sentence ends with its paragraph. */
function endOfValue(text: string, start: number): number {
  const isInSentence = !startsLine(text, start);
  let depth = 0;
  let inString = false;
  for (let index = start; index < text.length; index++) {
    const character = text[index];
    if (character === '\n' && text.startsWith('```', index + 1)) return index;
    if (character === '\n' && isInSentence && endsParagraph(text, index)) return index;
    if (character === '"') inString = !inString;
    else if (inString) index += character === '\\' ? 1 : 0;
    else if (character === '{' || character === '[') depth++;
    else if ((character === '}' || character === ']') && --depth === 0) return index + 1;
  }
  return text.length;
}

function endsParagraph(text: string, index: number): boolean {
  END_OF_PARAGRAPH.lastIndex = index;
  return END_OF_PARAGRAPH.test(text);
}

/** A string, a number or a boolean counts only as the whole of the last line, or of the last fence. */
function findScalar(text: string): string | undefined {
  const lines = text.split('\n').map((line) => line.trim());
  const fence = lines.lastIndexOf('```');
  const isFenced = fence >= 2 && lines[fence - 2]?.startsWith('```');
  const line = (isFenced ? lines[fence - 1] : lines.at(-1)) ?? '';
  return /^(".*"|-?\d[\d.eE+-]*|true|false|null)$/.test(line) ? line : undefined;
}

const MAX_CANDIDATES = 16;
/** What JSON can have after an opening bracket. It tells a value from brackets in prose. */
const START_OF_VALUE = /\{\s*["}]|\[\s*(?:[\]["{\d-]|true|false|null)/g;

export interface Candidate {
  readonly json: string;
  /** The text that follows it. */
  readonly after: string;
}

/** The parts of a message that may be its JSON, the last first. Nothing inside a broken value counts as one. */
export function findJson(message: string): Candidate[] {
  const text = message.trim();
  const found: Candidate[] = [];
  const start = new RegExp(START_OF_VALUE);
  for (let match = start.exec(text); match; match = start.exec(text)) {
    start.lastIndex = endOfValue(text, match.index);
    if (found.length >= MAX_CANDIDATES) found.pop();
    found.unshift({ json: text.slice(match.index, start.lastIndex), after: text.slice(start.lastIndex) });
  }
  const scalar = findScalar(text);
  return scalar === undefined ? found : [{ json: scalar, after: '' }, ...found];
}

/** A value that never closes ends with its fence, or with the text. */
function endOfValue(text: string, start: number): number {
  let depth = 0;
  let inString = false;
  for (let index = start; index < text.length; index++) {
    const character = text[index];
    if (character === '\n' && text.startsWith('```', index + 1)) return index;
    if (character === '"') inString = !inString;
    else if (inString) index += character === '\\' ? 1 : 0;
    else if (character === '{' || character === '[') depth++;
    else if ((character === '}' || character === ']') && --depth === 0) return index + 1;
  }
  return text.length;
}

/** A string, a number or a boolean counts only as the whole of the last line, or of the last fence. */
function findScalar(text: string): string | undefined {
  const lines = text.split('\n').map((line) => line.trim());
  const fence = lines.lastIndexOf('```');
  const isFenced = fence >= 2 && lines[fence - 2]?.startsWith('```');
  const line = (isFenced ? lines[fence - 1] : lines.at(-1)) ?? '';
  return /^(".*"|-?\d[\d.eE+-]*|true|false|null)$/.test(line) ? line : undefined;
}

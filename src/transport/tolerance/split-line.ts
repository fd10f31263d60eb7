/**
 * Cuts a line into the JSON objects that it begins with, and the rest. A raw control character in a string is
 * escaped. It only counts brackets, so the objects still have to be parsed.
 */
export function splitLine(line: string): { objects: string[]; rest: string } {
  const objects: string[] = [];
  let rest = line;
  for (let end = endOfValue(rest); end > 0; end = endOfValue(rest)) {
    objects.push(escapeControls(rest.slice(0, end)));
    rest = rest.slice(end).trimStart();
  }
  return { objects, rest };
}

function endOfValue(text: string): number {
  if (!/^(\{|\[\s*\{)/.test(text)) return 0;
  let depth = 0;
  let inString = false;
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (character === '"') inString = !inString;
    else if (inString) index += character === '\\' ? 1 : 0;
    else if (character === '{' || character === '[') depth++;
    else if ((character === '}' || character === ']') && --depth === 0) return index + 1;
  }
  return 0;
}

function escapeControls(json: string): string {
  let inString = false;
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it looks for
  return json.replace(/\\.|["\x00-\x1f]/g, (found) => {
    if (found === '"') inString = !inString;
    return inString && found < ' ' ? JSON.stringify(found).slice(1, -1) : found;
  });
}

/** Tells whether JSON text nests deeper than `limit`, without building it: parsing is what would cost the memory. */
export function nestsDeeperThan(text: string, limit: number): boolean {
  if (text.length <= 2 * limit || countUpTo(text, '{', limit) + countUpTo(text, '[', limit) <= limit) return false;
  let depth = 0;
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (character === '"') index = endOfString(text, index);
    else if (character === '}' || character === ']') depth--;
    else if ((character === '{' || character === '[') && ++depth > limit) return true;
  }
  return false;
}

function countUpTo(text: string, character: string, limit: number): number {
  let count = 0;
  for (let index = text.indexOf(character); index >= 0 && count <= limit; index = text.indexOf(character, index + 1))
    count++;
  return count;
}

function endOfString(text: string, opening: number): number {
  for (let index = text.indexOf('"', opening + 1); index >= 0; index = text.indexOf('"', index + 1)) {
    let backslashes = 0;
    while (text[index - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return index;
  }
  return text.length;
}

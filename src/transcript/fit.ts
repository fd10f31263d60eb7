/** The longest ID. No string is cut shorter than this, so that IDs and the names of kinds stay whole. */
const MIN_STRING_LENGTH = 256;

/**
 * Copies a value as plain JSON of at most `maxSize` characters. If it is larger, its strings and lists are cut shorter
 * and shorter until it fits. The copy shares no memory with the value, so a cut string does not keep the original alive.
 */
export function fitJson<Value>(value: Value, maxSize: number): { copy: Value; size: number; wasCut: boolean } {
  let json = JSON.stringify(value);
  const wasCut = json.length > maxSize;
  for (let length = maxSize; json.length > maxSize && length >= MIN_STRING_LENGTH; ) {
    length = Math.floor(length / 2);
    json = JSON.stringify(value, shortenTo(length));
  }
  return { copy: JSON.parse(json), size: json.length, wasCut };
}

/** The start of a text. It is one unit longer than `length` where a cut would split a surrogate pair. */
export function startOf(text: string, length: number): string {
  if (length <= 0) return '';
  return text.slice(0, (text.codePointAt(length - 1) ?? 0) > 0xffff ? length + 1 : length);
}

function shortenTo(length: number): (key: string, value: unknown) => unknown {
  return (key, value) => {
    if (typeof value === 'string') return startOf(value, Math.max(length, MIN_STRING_LENGTH));
    if (Array.isArray(value)) return value.slice(0, Math.floor(length / MIN_STRING_LENGTH));
    // A tool's input and output can have any number of keys, so the last attempt leaves them out.
    return length < MIN_STRING_LENGTH && (key === 'input' || key === 'output') ? undefined : value;
  };
}

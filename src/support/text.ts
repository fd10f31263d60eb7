// Control characters drive a terminal; direction overrides and line separators disguise what it shows.
const UNSAFE_IN_LINE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** Spells out each character that could act on a terminal, except those in `keep`. */
export function escapeControls(text: string, keep = ''): string {
  return text.replace(UNSAFE_IN_LINE, (character) =>
    keep.includes(character) ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Untrusted text made fit for an error message: quoted, on one line and short. */
export function quote(text: string, maxLength = 200): string {
  return `"${escapeControls(shorten(text, maxLength))}"`;
}

/** Cuts text that is longer than `maxLength`, and marks the cut. */
export function shorten(text: string, maxLength: number): string {
  return text.length > maxLength ? `${firstUnits(text, maxLength)}…` : text;
}

/** The start of `text` that fits in `maxLength` UTF-16 units, cut between characters. */
export function firstUnits(text: string, maxLength: number): string {
  return text.slice(0, (text.codePointAt(maxLength - 1) ?? 0) > 0xffff ? maxLength - 1 : maxLength);
}

export function formatBytes(bytes: number): string {
  if (bytes >= 2 ** 20) return `${Number((bytes / 2 ** 20).toFixed(1))} MiB`;
  return bytes >= 2 ** 10 ? `${Number((bytes / 2 ** 10).toFixed(1))} KiB` : `${bytes} bytes`;
}

/** The end of `text` that fits in `maxBytes` of UTF-8, cut between characters. */
export function lastBytes(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const bytes = Buffer.from(text);
  let start = bytes.length - maxBytes;
  while (((bytes[start] ?? 0) & 0xc0) === 0x80) start++;
  return bytes.toString('utf8', start);
}

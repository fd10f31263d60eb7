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
  return `"${escapeControls(text.slice(0, maxLength))}${text.length > maxLength ? '…' : ''}"`;
}

export function formatBytes(bytes: number): string {
  if (bytes >= 2 ** 20) return `${Number((bytes / 2 ** 20).toFixed(1))} MiB`;
  return bytes >= 2 ** 10 ? `${Number((bytes / 2 ** 10).toFixed(1))} KiB` : `${bytes} bytes`;
}

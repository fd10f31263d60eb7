/** The format of OpenAI's `apply_patch` tool. */
const ENVELOPE_START = /^\s*(\S*apply_patch[^\n]*\n\s*)?\*\*\* (Begin Patch|\w+ File:)/;
const ENVELOPE_HEADER = /^\*\*\* [A-Za-z ]+:(.*)$/s;
const UNIFIED_HEADER = /^(?:---|\+\+\+|Index:|(?:rename|copy) (?:from|to)) (.*)$/s;
const HAS_UNIFIED_HEADERS = /^--- .*\r?\n\+\+\+ /m;

export interface PatchHeaders {
  readonly paths: string[];
  /** Lines that are neither a known header nor the text of a file. */
  readonly otherLines: string[];
}

/**
 * Finds the files that patch text names, or returns nothing if the text is no patch. A file's own text may well be a
 * unified diff, so there only the envelope format counts.
 */
export function readPatchHeaders(text: string, isOwnText: boolean): PatchHeaders | undefined {
  const isEnvelope = ENVELOPE_START.test(text.slice(0, 1000));
  if (!isEnvelope && (isOwnText || !HAS_UNIFIED_HEADERS.test(text))) return undefined;

  const headers: PatchHeaders = { paths: [], otherLines: [] };
  const lines = text.split(/\r?\n/);
  for (const [index, line] of lines.entries()) {
    // `apply_patch` trims a line before it looks for a header.
    const enveloped = ENVELOPE_HEADER.exec(line.trim())?.[1];
    // A removed line that begins with two dashes looks like a header, but has no "+++" line after it.
    const isRemovedLine = line.startsWith('--- ') && !lines[index + 1]?.startsWith('+++ ');
    const unified = isEnvelope || isRemovedLine ? undefined : UNIFIED_HEADER.exec(line)?.[1];
    if (enveloped !== undefined) headers.paths.push(enveloped.trim());
    else if (unified !== undefined) addUnifiedPath(unified, headers);
    else if (!/^([ +\-\\]|@@|=*$)/.test(line)) headers.otherLines.push(line.replace(/ [ab]\//g, ' ').trim());
  }
  return headers;
}

/** A tool may take the name as it is, or without git's `a/` or `b/`. */
function addUnifiedPath(header: string, { paths, otherLines }: PatchHeaders): void {
  const [name = ''] = header.split('\t');
  if (name === '/dev/null') return;
  paths.push(name.replace(/^[ab]\//, ''));
  otherLines.push(name);
}

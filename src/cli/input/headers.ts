import { badFile, readText } from './files.js';

const MAX_BYTES = 64 * 2 ** 10;
const HEADER = /^([\w!$%&*+.^|~-]+)\s*:\s*([\t -~]+)$/;

/** Reads one `Name: value` a line. Any line may hold a secret, so an error gives only its number. */
export async function readHeaders(path: string): Promise<Record<string, string>> {
  const file = { path, role: 'header', maxBytes: MAX_BYTES };
  const headers = new Map<string, string>();
  for (const [index, text] of (await readText(file)).split('\n').entries()) {
    const line = text.trim();
    if (line === '' || line.startsWith('#')) continue;
    const [, name, value] = HEADER.exec(line) ?? [];
    if (name === undefined || value === undefined)
      throw badFile(file, `line ${index + 1} is not "Name: value" in ASCII, such as "Authorization: Bearer TOKEN"`);
    if (headers.has(name.toLowerCase())) throw badFile(file, `line ${index + 1} repeats a header. Keep one of them`);
    headers.set(name.toLowerCase(), value);
  }
  if (headers.size === 0) throw badFile(file, 'it has no header');
  return Object.fromEntries(headers);
}

import { createScanner } from 'jsonc-parser';
import { isRecord } from '../../support/options.js';
import { quote, shorten } from '../../support/text.js';
import { badFile, type InputFile } from '../input/files.js';
import { parseJsonc } from '../input/jsonc.js';
import { screen } from '../view/screen.js';
import { warning } from '../view/style.js';
import type { Values } from './keys.js';

const MAX_NAMED_KEYS = 10;

export function defaultsFile(path: string): InputFile {
  return { path, role: 'defaults', maxBytes: 64 * 1024 };
}

/** A file with nothing but comments sets nothing. */
export function parseSettings(text: string, file: InputFile): Values {
  const scanner = createScanner(text, true);
  scanner.scan();
  if (scanner.getTokenOffset() >= text.length) return {};
  const value = parseJsonc(text, file, Number);
  if (!isRecord(value)) throw badFile(file, 'it must hold an object, such as { "model": "NAME" }');
  const { $schema: _forEditors, ...settings } = value;
  return settings;
}

export function warnOfIgnored(keys: readonly string[], { path }: InputFile, reason: string): void {
  if (keys.length === 0) return;
  const named = keys.slice(0, MAX_NAMED_KEYS).map((key) => quote(shorten(key, 60)));
  const rest = keys.length > named.length ? ` and ${keys.length - named.length} more` : '';
  screen.note(warning(`Ignored ${named.join(', ')}${rest} in ${path}: ${reason}.`));
}

import { isRecord } from '../support/options.js';
import { quote } from '../support/text.js';
import { AcpTransportError, malformed } from './errors.js';
import { nestsDeeperThan } from './json-depth.js';
import type { ClientSettings } from './options.js';

export interface Frame {
  readonly id?: unknown;
  readonly method?: unknown;
  readonly params?: unknown;
  readonly result?: unknown;
  readonly error?: unknown;
}

const OPEN_BRACE = 0x7b;
// biome-ignore lint/suspicious/noControlCharactersInRegex: title and colour sequences are made of them
const ESCAPE_SEQUENCES = /\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\[[0-?]*[ -/]*[@-~]|\x1b[ -/]*[0-~]/g;
export const MAY_BE_A_MESSAGE = /"jsonrpc"|^\{\s*"(?:id|method|params|result)"/;

/**
 * Turns a line into a JSON-RPC frame, or into nothing if it is blank or noise. Only what cannot be a piece of a
 * message counts as noise, so a frame that is cut short or glued to a log line still fails.
 */
export function parseFrame(line: string, settings: ClientSettings, onNoise: (text: string) => void): Frame | undefined {
  const frame = line.charCodeAt(0) === OPEN_BRACE ? parseMessage(line, settings) : undefined;
  if (frame) return frame;

  const lenient = settings.parsing !== 'strict';
  const text = (lenient ? line.replace(ESCAPE_SEQUENCES, '') : line).trim();
  const recovered = text !== line && text.startsWith('{') ? parseMessage(text, settings) : undefined;
  if (recovered || text === '') {
    if (lenient && line.includes('\x1b')) onNoise(line.match(ESCAPE_SEQUENCES)?.join('') ?? '');
    return recovered;
  }
  if (MAY_BE_A_MESSAGE.test(text)) throw malformed(`it sent a broken JSON-RPC message, ${quote(line)}`);
  if (!lenient)
    throw malformed(
      `it wrote ${quote(line)} to stdout, which is not JSON-RPC. To skip such lines, set parsing: 'lenient'`,
    );
  onNoise(line);
  return undefined;
}

function parseMessage(text: string, settings: ClientSettings): Frame | undefined {
  const value = parseJson(text, settings);
  return isRecord(value) && value.jsonrpc === '2.0' ? value : undefined;
}

/** Returns nothing for text that is not JSON. */
export function parseJson(text: string, { limits }: ClientSettings): unknown {
  if (nestsDeeperThan(text, limits.maxJsonDepth)) {
    const message = `The agent sent a message that nests deeper than ${limits.maxJsonDepth} levels (limits.maxJsonDepth).`;
    throw new AcpTransportError('acp_message_too_deep', message);
  }
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

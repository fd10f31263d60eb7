import { isAbsolute } from 'node:path';
import { isRecord } from '../../support/options.js';

const MASK = '***';
const MAX_SECRETS = 256;
const MIN_SECRET_LENGTH = 12;

/**
 * A `JSON.stringify` replacer that masks the values in every `headers` and `env`. It remembers the long ones,
 * since an agent may quote them later, in an error or a command's output.
 */
export function createMasker(): (key: string, value: unknown) => unknown {
  const secrets = new Set<string>();

  function mask(value: unknown): string {
    // The last word is the token of "Bearer token". A path is no secret, and masking it would break the replay.
    for (const secret of typeof value === 'string' ? [value, value.slice(value.lastIndexOf(' ') + 1)] : []) {
      if (secret.length >= MIN_SECRET_LENGTH && !isAbsolute(secret) && secrets.size < MAX_SECRETS) secrets.add(secret);
    }
    return MASK;
  }

  return (key, value) => {
    if (typeof value === 'string') {
      let text = value;
      for (const secret of secrets) text = text.replaceAll(secret, MASK);
      return text;
    }
    if (key !== 'headers' && key !== 'env') return value;
    if (Array.isArray(value)) {
      return value.map((pair) => (isRecord(pair) ? { ...pair, value: mask(pair.value) } : mask(pair)));
    }
    if (!isRecord(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([name, entry]) => [name, typeof entry === 'string' ? mask(entry) : entry]),
    );
  };
}

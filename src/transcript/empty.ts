import type { Transcript } from './types.js';

const LIMITS = {
  maxEntries: { least: 1, most: 100_000, usual: 2000 },
  maxCharacters: { least: 2 ** 16, most: 2 ** 28, usual: 2 ** 24 },
};

/** A transcript with nothing in it. It keeps at most 2,000 entries and 16,777,216 characters, unless told otherwise. */
export function emptyTranscript(limits: Partial<Transcript['limits']> = {}): Transcript {
  for (const name of Object.keys(limits)) {
    if (!Object.hasOwn(LIMITS, name))
      throw invalidOptions(`A transcript has no limit "${name}". Use "maxEntries" or "maxCharacters".`);
  }
  return {
    version: 1,
    entries: [],
    dropped: { entries: 0, characters: 0 },
    limits: {
      maxEntries: checkLimit('maxEntries', limits.maxEntries),
      maxCharacters: checkLimit('maxCharacters', limits.maxCharacters),
    },
    size: 0,
  };
}

export function checkVersion(transcript: Transcript): void {
  if (transcript?.version === 1) return;
  throw invalidOptions('Expected a transcript of version 1. Start from emptyTranscript(), or update acp-host.');
}

function checkLimit(name: keyof typeof LIMITS, value = LIMITS[name].usual): number {
  const { least, most } = LIMITS[name];
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw invalidOptions(`"${name}" must be a whole number from ${least} to ${most}.`);
}

function invalidOptions(message: string): TypeError {
  return Object.assign(new TypeError(message), { code: 'invalid_options' });
}

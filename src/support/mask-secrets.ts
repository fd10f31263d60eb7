import { isAbsolute } from 'node:path';

const SECRET_NAME = /key|token|secret|pass|credential|auth|cookie/i;
const MIN_NAMED_LENGTH = 6;
const MIN_UNNAMED_LENGTH = 12;

/** Masks the values in `given`, such as variables, headers, arguments and URLs, that could be secret. */
export function maskSecrets(text: string, given: unknown): string {
  return (
    secretsIn(given, '')
      .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)])
      .sort((one, other) => other.length - one.length)
      .reduce((masked, secret) => masked.replaceAll(secret, '***'), text)
      // The token of the host's tools is made later, and travels only in this form.
      .replace(/\bBearer [\w.~+/=-]{16,}/g, 'Bearer ***')
  );
}

/** The length of the longest end of `text` that more text could turn into one of those secrets. */
export function secretStartIn(text: string, given: unknown): number {
  let longest = 0;
  for (const secret of secretsIn(given, '')) {
    for (let length = Math.min(secret.length - 1, text.length); length > longest; length--)
      if (text.endsWith(secret.slice(0, length))) longest = length;
  }
  return longest;
}

function secretsIn(value: unknown, name: string): string[] {
  if (typeof value === 'object' && value !== null) {
    if ('name' in value && 'value' in value) return secretsIn(value.value, String(value.name));
    return Object.entries(value).flatMap(([key, inner]) => secretsIn(inner, key));
  }
  if (typeof value !== 'string') return [];
  const isNamed = SECRET_NAME.test(name);
  // A reason often names the model or a path, and is of little use without it.
  if (!isNamed && (/model|^name$/i.test(name) || isAbsolute(value))) return [];
  // The agent may quote only a part: the token of "Bearer token", of "--key=token" or of a URL.
  const parts = [value, ...value.split(/[\s=&?:@"]+/)];
  const password = URL.parse(value)?.password;
  return [
    ...parts.filter((part) => part !== 'Bearer' && part.length >= (isNamed ? MIN_NAMED_LENGTH : MIN_UNNAMED_LENGTH)),
    ...(password ? [password] : []),
  ];
}

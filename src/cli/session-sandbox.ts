import { statSync } from 'node:fs';
import { quote } from '../support/text.js';
import type { Values } from './defaults/keys.js';
import { usageError } from './failures.js';
import { findNamedSession, type SessionRecord } from './named-sessions.js';
import { possibleHomesOf } from './private-homes.js';
import { isRemote } from './remote-flags.js';
import { sandboxOf } from './sandbox-flags.js';

/** The flags that keep a named session in its sandbox. What `values` adds to a list is kept beside what it had. */
export async function recallSandbox(values: Values, typed: Values): Promise<Values> {
  if (typeof typed.session !== 'string' || typed.sandbox === false || isRemote(values)) return {};
  const record = await findNamedSession(typed.session, values);
  if (record && !sandboxOf(values) && mayHaveBegunInside(record)) {
    throw usageError(
      `The session ${quote(record.name)} may have begun in the sandbox, which the acp-host of that time did not record. ` +
        'Give --sandbox with its flags, or --no-sandbox. The session then remembers that.',
    );
  }
  if (!record?.sandbox) return {};
  const recalled = Object.entries(record.sandbox)
    .filter(([key]) => typed[key] !== false)
    .map(([key, stored]) => [
      key,
      Array.isArray(stored) ? [...new Set(stored.concat((values[key] as string[]) ?? []))] : (typed[key] ?? stored),
    ]);
  return { sandbox: true, ...Object.fromEntries(recalled) };
}

/** Version 0.2.0 recorded nothing of the sandbox, but left a private home before it wrote the record. */
function mayHaveBegunInside({ sandbox, binding, updatedAt }: SessionRecord): boolean {
  if (sandbox !== undefined) return false;
  return possibleHomesOf(binding).some((folder) => {
    const stats = statSync(folder, { throwIfNoEntry: false });
    return stats !== undefined && stats.birthtimeMs <= Date.parse(updatedAt);
  });
}

import type { Values } from '../defaults/keys.js';
import { findNamedSession } from '../named-sessions.js';

/** The flags that keep a named session in its private copy, or give it a fresh one like it. */
export async function recallCopy(values: Values, typed: Values): Promise<Values> {
  if (typeof typed.session !== 'string' || typed.isolate === false) return {};
  const record = await findNamedSession(typed.session, values);
  if (record?.binding.workspace === undefined) return {};
  return { isolate: true, isolateExclude: 'isolateExclude' in typed ? values.isolateExclude : record.isolateExclude };
}

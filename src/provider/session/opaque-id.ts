import { createHash } from 'node:crypto';

/** Hides the agent's own IDs behind one that is well-formed, and the same in every session. */
export function opaqueId(kind: string, ...nativeIds: string[]): string {
  return `acp:${kind}:${createHash('sha256').update(JSON.stringify(nativeIds)).digest('hex').slice(0, 24)}`;
}

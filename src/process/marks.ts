// A mark is a variable that every process under an agent inherits, so it outlasts the loss of a parent or a group.
// The random part is in the name, not the value, so that the marks of nested hosts add up.
import { randomUUID } from 'node:crypto';

const PREFIX = 'ACP_HOST_MARK_';

export function createMarkName(): string {
  return PREFIX + randomUUID().replaceAll('-', '').toUpperCase();
}

export function isMarkName(name: string): boolean {
  return name.startsWith(PREFIX);
}

/** The marks of the sessions that this host itself runs in. */
export function inheritedMarks(): Record<string, string | undefined> {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => isMarkName(name)));
}

export function withoutMarks(env: Readonly<Record<string, string>>): Record<string, string> {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isMarkName(name)));
}

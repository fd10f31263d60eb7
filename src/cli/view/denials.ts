import type { PermissionPreset, TurnResult } from '../../session/index.js';
import { screen } from './screen.js';
import { paint, safeLine } from './style.js';

const MAX_LISTED = 10;

/** Says what a preset refused, and which flag would let it through. */
export function showDenials({ denials, warnings }: TurnResult, permissions: PermissionPreset | 'ask'): void {
  const inDelegates = warnings.some(({ code }) => code === 'delegate_denied');
  if ((denials.length === 0 && !inDelegates) || permissions === 'ask') return;
  for (const { title } of denials.slice(0, MAX_LISTED))
    screen.note(`${paint('yellow', 'Denied:')} ${safeLine(title.slice(0, 200))}`);
  if (denials.length > MAX_LISTED) screen.note(`And ${denials.length - MAX_LISTED} more.`);

  const only = (...kinds: string[]): boolean =>
    !inDelegates && denials.every(({ toolKind }) => kinds.includes(toolKind));
  const enough = only('read', 'search')
    ? 'read-only'
    : only('read', 'search', 'edit') && permissions !== 'edits'
      ? 'edits'
      : 'all';
  const wider = permissions === 'all' || permissions === enough ? '' : `--permissions ${enough}, or `;
  screen.note(`The policy is "${permissions}". To allow this, use ${wider}--permissions ask on a terminal.`);
}

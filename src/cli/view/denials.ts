import type { PermissionPreset, TurnResult } from '../../session/index.js';
import { shorten } from '../../support/text.js';
import { screen } from './screen.js';
import { briefLine, paint, safeLine } from './style.js';

const MAX_LISTED = 10;
const MAX_TITLE_LENGTH = 200;

/** Says what a preset refused, and which flag would let it through. */
export function showDenials(
  { denials, warnings }: Pick<TurnResult, 'denials' | 'warnings'>,
  permissions: PermissionPreset | 'ask',
  canAsk = true,
  setWith: '--permissions' | '/permissions' = '--permissions',
): void {
  const inDelegates = warnings.some(({ code }) => code === 'delegate_denied');
  if ((denials.length === 0 && !inDelegates) || permissions === 'ask') return;
  for (const denial of denials.slice(0, MAX_LISTED))
    screen.note(`${paint('yellow', 'Denied:')} ${describeDenial(denial)}`);
  if (denials.length > MAX_LISTED) screen.note(`And ${denials.length - MAX_LISTED} more.`);

  const only = (...kinds: string[]): boolean =>
    !inDelegates && denials.every(({ toolKind }) => kinds.includes(toolKind));
  const enough = only('read', 'search')
    ? 'read-only'
    : only('read', 'search', 'edit') && permissions !== 'edits'
      ? 'edits'
      : 'all';
  const remedies = [
    permissions !== 'all' && permissions !== enough && `${setWith} ${enough}`,
    canAsk &&
      `${setWith} ${permissions === 'edits' ? 'edits --ask' : 'ask'}${setWith === '/permissions' ? '' : ' on a terminal'}`,
  ].filter(Boolean);
  if (remedies.length > 0) screen.note(`The policy is "${permissions}". To allow this, use ${remedies.join(', or ')}.`);
}

/** The title may be the model's own words, so the command or the paths follow it, unless it has them. */
function describeDenial({ title, command, paths = [], reason }: TurnResult['denials'][number]): string {
  const shownTitle = shorten(title, MAX_TITLE_LENGTH);
  const facts = (command ? [command] : paths).filter((fact) => !shownTitle.includes(fact));
  const action = safeLine(shownTitle) + (facts.length > 0 ? ` (${briefLine(facts.join(', '))})` : '');
  return reason ? `${action}. ${safeLine(reason)}` : action;
}

import type { TurnResult } from '../../session/index.js';
import { failureOfBudget } from '../budget-flags.js';
import type { CommandSession } from '../command-session.js';
import { permissionsOf, type SessionFlags } from '../session-flags.js';
import { failureOfTurn } from '../turn-verdict.js';
import { showVerification } from '../verify-flags.js';
import { showDenials } from '../view/denials.js';
import { screen } from '../view/screen.js';
import { paint } from '../view/style.js';
/** Says how a turn ended. A failure is thrown. */
export function showEnding(result: TurnResult, { owner }: CommandSession, flags: SessionFlags): void {
  showDenials(result, owner?.permissions ?? permissionsOf(flags), true, owner ? '--permissions' : '/permissions');
  showVerification(result, flags, 'text');
  const overspent = failureOfBudget(result);
  if (overspent) throw overspent;
  const failure = failureOfTurn(result);
  if (result.outcome === 'canceled')
    screen.note(paint('yellow', result.cancelRequested ? 'Canceled.' : `${failure?.message}`));
  else if (failure) throw failure;
}

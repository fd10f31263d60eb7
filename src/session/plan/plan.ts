import type { Warn } from '../../support/codes.js';
import { invalidOptions } from '../../support/errors.js';
import { parseOptions } from '../../support/options.js';
import type { PrivateCopy } from '../../workspace/copy/private-copy.js';
import { assertStaysInCopy } from '../binding.js';
import { type OpenSessionOptions, openSessionOptionsSchema } from '../options.js';
import { planAgent } from './agent-plan.js';
import type { SessionPlan } from './types.js';

/** Delegates are found now too, so that a wrong name fails the opening. */
export async function planSession(options: OpenSessionOptions, warn: Warn, copy?: PrivateCopy): Promise<SessionPlan> {
  parseOptions(openSessionOptionsSchema, options, 'openSession options');
  if (options.resume && options.fork) throw invalidOptions('Give resume or fork, not both.');
  if (options.traceContent && !options.tracer) throw invalidOptions('traceContent needs a tracer.');
  assertStaysInCopy(options.resume ?? options.fork, options.isolate);
  const plan = await planAgent(options, warn, copy);
  if (!options.delegates?.length) return { ...plan, delegates: [] };
  const { planDelegates } = await import('./delegate-plans.js');
  return { ...plan, delegates: await planDelegates(plan, options, warn) };
}

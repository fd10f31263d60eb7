import { ignore } from '../../support/cleanup.js';
import type { Warn } from '../../support/codes.js';
import { invalidOptions } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { planLaunch } from '../agent/asking.js';
import { contextOf, withRoutes } from '../context/launch-routes.js';
import type { DelegateOptions, OpenSessionOptions } from '../options.js';
import { planAgent } from './agent-plan.js';
import type { DelegateIsolation, DelegatePlan, Plan } from './types.js';

const CLEANUP_KINDS: readonly string[] = ['ended_by_mark', 'sandbox', 'remote_cleanup'];

/** A delegate has its parent's folder, policy, limits and sandbox. */
export async function planDelegates(
  { agent: { placement, copy }, host, limits, permissions, allowCommands, onDiagnostic }: Plan,
  { delegates = [], via, env, descendants, sandbox, additionalDirectories }: OpenSessionOptions,
  warn: Warn,
): Promise<DelegatePlan[]> {
  const inherited = { cwd: placement.cwd, host, limits, permissions, allowCommands, sandbox, additionalDirectories };
  const plans: DelegatePlan[] = [];
  for (const choice of delegates) {
    const { name, description, isolate, ...own } = typeof choice === 'string' ? { agent: choice } : choice;
    const isRunning = typeof own.agent === 'object' && ('connect' in own.agent || 'url' in own.agent);
    const options: OpenSessionOptions = {
      ...inherited,
      ...own,
      ...(!isRunning && { via, descendants, env: own.env ?? env }),
      // A delegate's frames would be taken for its parent's, as in a recording.
      onDiagnostic: onDiagnostic && ((seen) => CLEANUP_KINDS.includes(seen.kind) && onDiagnostic(seen)),
    };
    const plan = await planAgent(options, warn, copy);
    const { agent } = plan;
    const id = name ?? agent.name;
    if (agent.placement.location !== placement.location)
      throw invalidOptions(
        `The delegate ${quote(id)} must run on the same machine as its parent, whose folder it shares.`,
      );
    // Rules that cannot be joined with the caller's variables must fail the opening, not the first task.
    withRoutes(agent, planLaunch(plan), contextOf(agent, plan.instructions));
    const isolation = isolate ? await planIsolation(options, plan, env, isolate) : undefined;
    plans.push({ ...plan, isolation, target: { id, description: description ?? agent.definition?.title } });
  }
  return plans;
}

/** The copies are kept with the parent's, whatever `env` the delegate has. */
async function planIsolation(
  options: OpenSessionOptions,
  { agent }: Plan,
  parentEnv: OpenSessionOptions['env'],
  isolate: NonNullable<DelegateOptions['isolate']>,
): Promise<DelegateIsolation> {
  const { assertOwnProcesses, planCopy } = await import('./copy-plan.js');
  assertOwnProcesses(options);
  return {
    order: { ...(await planCopy(agent, parentEnv)), ...(typeof isolate === 'object' && isolate) },
    // The warnings of this plan were given at the opening.
    planIn: (copy) => planAgent(options, ignore, copy),
  };
}

import { invalidOptions } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { planLaunch } from '../agent/asking.js';
import { contextOf, withRoutes } from '../context/launch-routes.js';
import type { OpenSessionOptions } from '../options.js';
import type { DelegatePlan, Plan } from './types.js';

const CLEANUP_KINDS: readonly string[] = ['ended_by_mark', 'sandbox', 'remote_cleanup'];

/** A delegate has its parent's folder, policy, limits and sandbox. */
export async function planDelegates(
  { agent: { placement }, host, limits, permissions, allowCommands, onDiagnostic }: Plan,
  { delegates = [], via, env, descendants, sandbox, additionalDirectories }: OpenSessionOptions,
  planAgent: (options: OpenSessionOptions) => Promise<Plan>,
): Promise<DelegatePlan[]> {
  const inherited = { cwd: placement.cwd, host, limits, permissions, allowCommands, sandbox, additionalDirectories };
  const plans: DelegatePlan[] = [];
  for (const choice of delegates) {
    const { name, description, ...own } = typeof choice === 'string' ? { agent: choice } : choice;
    const isRunning = typeof own.agent === 'object' && ('connect' in own.agent || 'url' in own.agent);
    const plan = await planAgent({
      ...inherited,
      ...own,
      ...(!isRunning && { via, descendants, env: own.env ?? env }),
      // A delegate's frames would be taken for its parent's, as in a recording.
      onDiagnostic: onDiagnostic && ((seen) => CLEANUP_KINDS.includes(seen.kind) && onDiagnostic(seen)),
    });
    const { agent } = plan;
    const id = name ?? agent.name;
    if (agent.placement.location !== placement.location)
      throw invalidOptions(
        `The delegate ${quote(id)} must run on the same machine as its parent, whose folder it shares.`,
      );
    // Rules that cannot be joined with the caller's variables must fail the opening, not the first task.
    withRoutes(agent, planLaunch(plan), contextOf(agent, plan.instructions));
    plans.push({ ...plan, target: { id, description: description ?? agent.definition?.title } });
  }
  return plans;
}

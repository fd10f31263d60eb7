import type { AskingSetting } from '../agents/known-agent.js';
import type { AcpDialect } from '../provider/dialect.js';
import { quote } from '../support/text.js';
import { AcpHostError } from './errors.js';
import type { Launch } from './launch.js';
import type { Permissions } from './permissions.js';
import type { Warn } from './warnings.js';

export interface Asking {
  readonly launch: Launch;
  readonly dialect: AcpDialect | undefined;
  /** What must hold whenever a prompt is sent. */
  readonly settings: readonly AskingSetting[];
}

/** A policy is worth nothing if the agent never asks, so any but `'all'` changes how a known agent is started. */
export function makeAgentAsk(launch: Launch, permissions: Permissions, warn: Warn): Asking {
  const { known } = launch;
  if (!known && permissions !== 'all') {
    warn('policy_may_not_hold', `${quote(launch.name)} is not a known agent, so nothing makes it ask before it acts.`);
  }
  if (!known || permissions === 'all') return { launch, dialect: known?.dialect, settings: [] };
  const { asking, dialect } = known;
  if (asking.kind === 'never') {
    throw new AcpHostError('agent_cannot_ask', `${asking.reason} It runs only with the permissions set to "all".`);
  }
  const env = asking.env?.({ env: launch.env, mayApproveCommands: typeof permissions === 'function' });
  return {
    launch: { ...launch, args: [...launch.args, ...(asking.args ?? [])], env: { ...launch.env, ...env } },
    dialect: asking.sessionMeta ? { ...dialect, sessionMeta: asking.sessionMeta } : dialect,
    settings: asking.settings,
  };
}

import type { AskingRules } from '../../agents/known-agent.js';
import type { Permissions } from '../../conversation/policy/permissions.js';
import type { FoundAgent } from '../agent/found-agent.js';
import type { OpenSessionOptions } from '../options.js';

/** The options that say which agent runs, and where. The plan has the found agent instead. */
type SpentOnFinding = 'agent' | 'via' | 'cwd' | 'env' | 'sandbox' | 'descendants' | 'additionalDirectories';

/** One agent's options, checked and resolved. Nothing has been started or written. */
export interface Plan extends Omit<OpenSessionOptions, SpentOnFinding | 'delegates'> {
  readonly agent: FoundAgent;
  readonly rules: AskingRules;
  readonly permissions: Permissions;
  readonly allowCommands: readonly string[];
}

export interface DelegatePlan extends Plan {
  readonly target: { readonly id: string; readonly description: string | undefined };
}

export interface SessionPlan extends Plan {
  readonly delegates: readonly DelegatePlan[];
}

import type { AskingRules } from '../../agents/known-agent.js';
import type { Permissions } from '../../conversation/policy/permissions.js';
import type { CopyRequest } from '../../workspace/copy/open-copy.js';
import type { PrivateCopy } from '../../workspace/copy/private-copy.js';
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
  readonly isolation?: DelegateIsolation;
}

/** How an isolated delegate gets a copy for each task. */
export interface DelegateIsolation {
  readonly order: Pick<CopyRequest, 'store' | 'project' | 'top' | 'agent' | 'isForSandbox' | 'exclude'>;
  planIn(copy: PrivateCopy): Promise<Plan>;
}

export interface SessionPlan extends Plan {
  readonly delegates: readonly DelegatePlan[];
}

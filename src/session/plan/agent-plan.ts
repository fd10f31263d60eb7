import type { Warn } from '../../support/codes.js';
import type { PrivateCopy } from '../../workspace/copy/private-copy.js';
import { askingRulesFor } from '../agent/asking.js';
import { findAgent } from '../agent/find-agent.js';
import type { OpenSessionOptions } from '../options.js';
import { DEFAULT_PERMISSIONS } from './defaults.js';
import type { Plan } from './types.js';

export async function planAgent(options: OpenSessionOptions, warn: Warn, copy?: PrivateCopy): Promise<Plan> {
  const { permissions = DEFAULT_PERMISSIONS, allowCommands = [] } = options;
  const agent = await findAgent(options, options.resume ?? options.fork, copy);
  const rules = askingRulesFor(agent, permissions, warn);
  return { ...options, agent, rules, permissions, allowCommands: [...allowCommands] };
}

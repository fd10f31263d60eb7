import { join } from 'node:path';
import * as z from 'zod';
import type { AskingRules } from '../../agents/known-agent.js';
import { AcpHostError } from '../../conversation/errors.js';
import type { Permissions } from '../../conversation/policy/permissions.js';
import type { Warn } from '../../support/codes.js';
import { invalidOptions } from '../../support/errors.js';
import { parseOptions } from '../../support/options.js';
import { quote } from '../../support/text.js';
import { type Cargo, findMissingCargo, type Launch } from '../placements/placement.js';
import type { FoundAgent } from './find-agent.js';

const NO_RULES: AskingRules = { settings: [] };

/** A policy is worth nothing if the agent never asks. Returns what makes it ask, or refuses the agent. */
export function askingRulesFor(agent: FoundAgent, permissions: Permissions, warn: Warn): AskingRules {
  if (permissions === 'all') return NO_RULES;
  const { name, definition } = agent;
  if (!definition) {
    warn('policy_may_not_hold', `${quote(name)} is not a known agent, so nothing makes it ask before it acts.`);
    return NO_RULES;
  }
  const { asking } = definition;
  if (asking.kind === 'never') throw cannotAsk(asking.reason);
  if (asking.kind === 'unverified') {
    warn('policy_may_not_hold', `Nobody has verified that ${quote(name)} asks before it acts.`);
  }
  if (asking.args?.length) assertCarried(agent, 'arguments');
  if (asking.env) assertCarried(agent, 'variables');
  return asking;
}

/** The agent's launch, with the arguments, variables and files of its asking rules. */
export function planLaunch(agent: FoundAgent, rules: AskingRules, permissions: Permissions): Launch {
  const launch = agent.placement.planLaunch();
  const variables = rules.env?.({
    env: launch.env,
    mayApproveCommands: typeof permissions === 'function',
    writeFile(name, content) {
      assertCarried(agent, 'generated files');
      if (!/^\w[\w.-]*$/.test(name)) throw invalidOptions(`writeFile takes a plain file name, not ${quote(name)}.`);
      launch.files.set(name, content);
      return join(launch.fileFolder, name);
    },
  });
  // The rules may be the caller's own code. A promise, say, would add no variable, and the agent would not ask.
  if (rules.env) parseOptions(z.record(z.string(), z.string()), variables, 'result of asking.env');
  launch.args = [...launch.args, ...(rules.args ?? [])];
  launch.env = { ...launch.env, ...variables };
  return launch;
}

function assertCarried({ name, placement }: FoundAgent, cargo: Cargo): void {
  const obstacle = findMissingCargo(placement, [cargo]);
  if (obstacle) throw cannotAsk(`The rules that make ${quote(name)} ask cannot reach it: ${obstacle}.`);
}

function cannotAsk(reason: string): Error {
  return new AcpHostError('agent_cannot_ask', `${reason} It runs only with the permissions set to "all".`);
}

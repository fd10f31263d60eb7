import * as z from 'zod';
import type { AskingRules } from '../../agents/known-agent.js';
import { mergeSettings } from '../../agents/settings-file.js';
import { AcpHostError } from '../../conversation/errors.js';
import type { Permissions } from '../../conversation/policy/permissions.js';
import type { AcpDialect } from '../../provider/dialect.js';
import type { Warn } from '../../support/codes.js';
import { parseOptions } from '../../support/options.js';
import { quote } from '../../support/text.js';
import { compareVersions } from '../../support/versions.js';
import type { OpenSessionOptions } from '../options.js';
import { addFile, type Cargo, findMissingCargo, type Launch, planFor } from '../placements/placement.js';
import type { FoundAgent } from './find-agent.js';

const SANDBOX_REMEDY = ', or with a preset in the sandbox';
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
  if (asking.kind === 'never') {
    if (!isHeldBySandbox(agent, permissions)) throw cannotAsk(asking.reason, SANDBOX_REMEDY);
    warnOfUnaskedWork(agent, warn);
    return NO_RULES;
  }
  if (asking.kind === 'unverified') {
    warn('policy_may_not_hold', `Nobody has verified that ${quote(name)} asks before it acts.`);
  }
  if (asking.args?.length) assertCarried(agent, 'arguments');
  if (asking.env) assertCarried(agent, 'variables');
  return asking;
}

/** The agent's launch, with the arguments, variables and files of its asking rules. */
export function planLaunch(agent: FoundAgent, rules: AskingRules, options: OpenSessionOptions, warn?: Warn): Launch {
  const launch = agent.placement.planLaunch();
  const makeVariables = () =>
    rules.env?.({
      env: launch.env,
      cwd: agent.placement.cwd,
      mayApproveCommands: typeof options.permissions === 'function' || Boolean(options.allowCommands?.length),
      writeFile(name, content) {
        assertCarried(agent, 'generated files');
        return addFile(launch, name, content);
      },
    });
  let isBlind = false;
  const variables = planFor(agent.placement, makeVariables, () => {
    isBlind = true;
  });
  if (isBlind) {
    warn?.(
      'remote_settings_unread',
      `The settings files of ${quote(agent.name)} are on another machine, so our rules cannot be joined with them. An action that they forbid may come to your policy, or a read may be allowed.`,
    );
  }
  // The rules may be the caller's own code. A promise, say, would add no variable, and the agent would not ask.
  if (rules.env) parseOptions(z.record(z.string(), z.string()), variables, 'result of asking.env');
  launch.args = [...launch.args, ...(rules.args ?? [])];
  launch.env = { ...launch.env, ...variables };
  return launch;
}

/** The agent's dialect, extended to send the rules that go with an opening and to check that the others arrived. */
export function askingDialect(
  { name, definition, isWrapped, placement }: FoundAgent,
  rules: AskingRules,
  warn: Warn,
): AcpDialect {
  const dialect = definition?.dialect;
  const underRoot = placement.confines && process.getuid?.() === 0 && definition?.sandbox?.sessionMetaUnderRoot;
  return {
    ...dialect,
    sessionMeta: mergeSettings(
      rules.sessionMeta ?? dialect?.sessionMeta,
      underRoot || undefined,
    ) as AcpDialect['sessionMeta'],
    async checkOpening(opened) {
      await dialect?.checkOpening?.(opened);
      const arrived = await rules.confirm?.(opened);
      if (arrived === false) {
        throw new AcpHostError(
          'agent_cannot_ask',
          `The rules that make ${quote(name)} ask did not reach it. If a wrapper starts it, the wrapper must hand on ` +
            'its environment variables and share the temporary folder. Otherwise set the permissions to "all".',
        );
      }
      if (arrived || !rules.env || !isWrapped) return;
      warn(
        'policy_may_not_hold',
        `The rules that make ${quote(name)} ask travel in environment variables, and nothing confirms that your command hands them on.`,
      );
    },
  };
}

export function assertVersionAsks(
  { agent, rules, permissions }: { agent: FoundAgent; rules: AskingRules; permissions: Permissions },
  version: string | undefined,
  warn: Warn,
): void {
  const { name, definition } = agent;
  if (version === undefined) return;
  const failing = rules.failingVersions?.find(
    ({ from, through }) => compareVersions(from, version) <= 0 && compareVersions(version, through) <= 0,
  );
  if (!failing) return;
  if (isHeldBySandbox(agent, permissions)) {
    warnOfUnaskedWork(agent, warn);
    return;
  }
  const upgrade = definition?.install ? `upgrade it: ${definition.install}` : 'upgrade it.';
  throw new AcpHostError(
    'agent_cannot_ask',
    `${quote(name)} is version ${quote(version)}, and versions ${failing.from} to ${failing.through} act without asking. ` +
      `Set the permissions to "all", or ${upgrade}`,
  );
}

/** The sandbox can stand in for a preset. It cannot stand in for a function, which expects to see each action. */
function isHeldBySandbox({ placement }: FoundAgent, permissions: Permissions): boolean {
  return Boolean(placement.confines) && typeof permissions !== 'function';
}

function warnOfUnaskedWork({ name }: FoundAgent, warn: Warn): void {
  warn(
    'commands_run_unasked',
    `${quote(name)} runs commands and edits files without asking. Only the sandbox limits it.`,
  );
}

function assertCarried({ name, placement }: FoundAgent, cargo: Cargo): void {
  const obstacle = findMissingCargo(placement, [cargo]);
  if (obstacle) throw cannotAsk(`The rules that make ${quote(name)} ask cannot reach it: ${obstacle}.`);
}

function cannotAsk(reason: string, otherRemedy = ''): Error {
  return new AcpHostError(
    'agent_cannot_ask',
    `${reason} It runs only with the permissions set to "all"${otherRemedy}.`,
  );
}

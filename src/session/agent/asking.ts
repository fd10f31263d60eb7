import * as z from 'zod';
import type { AskingRules } from '../../agents/known-agent.js';
import { mergeSettings } from '../../agents/settings-file.js';
import { AcpHostError } from '../../conversation/errors.js';
import type { Permissions } from '../../conversation/policy/permissions.js';
import type { AcpDialect, AcpOpenedSession } from '../../provider/dialect.js';
import type { Warn } from '../../support/codes.js';
import { parseOptions } from '../../support/options.js';
import { quote } from '../../support/text.js';
import { compareVersions } from '../../support/versions.js';
import { addFile, findUnmetNeed, type Launch, type Need, settingsReaderFor } from '../placements/placement.js';
import type { Plan } from '../plan/types.js';
import type { AgentInfo } from './agent-info.js';
import type { FoundAgent } from './found-agent.js';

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
export function planLaunch({ agent, rules, permissions, allowCommands }: Plan, warn?: Warn): Launch {
  const launch = agent.placement.planLaunch();
  let isBlind = false;
  const variables = rules.env?.({
    env: launch.env,
    cwd: agent.placement.cwd,
    mayApproveCommands: typeof permissions === 'function' || allowCommands.length > 0,
    readFile: settingsReaderFor(agent.placement, () => {
      isBlind = true;
    }),
    writeFile(name, content) {
      assertCarried(agent, 'generated files');
      return addFile(launch, name, content);
    },
  });
  if (isBlind) {
    warn?.(
      'remote_settings_unread',
      `The settings files of ${quote(agent.name)} are on another machine, so our rules cannot be joined with them. An action that they forbid may come to your policy, or a read may be allowed.`,
    );
  }
  // The rules may be the caller's own code. A promise, say, would add no variable, and the agent would not ask.
  if (rules.env) parseOptions(z.record(z.string(), z.string().optional()), variables, 'result of asking.env');
  launch.args = [...launch.args, ...(rules.args ?? [])];
  const entries = Object.entries({ ...launch.env, ...variables });
  launch.unset = entries.filter(([, value]) => value === undefined).map(([name]) => name);
  launch.env = Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== undefined));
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
      const standing = judgeVersion(rules, opened.agent);
      // Only the sandbox lets such a version get this far, and nothing is then expected of it.
      if (standing === 'too_old') return;
      const arrived = await rules.confirm?.(opened);
      if (arrived === false) {
        throw new AcpHostError(
          'agent_cannot_ask',
          `The rules that make ${quote(name)} ask did not reach it. If a wrapper starts it, the wrapper must hand on ` +
            'its environment variables and share the temporary folder. Otherwise set the permissions to "all".',
        );
      }
      const doubt = (reason: string): void => warn('policy_may_not_hold', reason);
      if (standing === 'unreadable')
        doubt(
          `${quote(name)} gives no version that can be read, and is known to ask only from ${rules.oldestVersion}.`,
        );
      else if (arrived) return;
      else if (standing === 'another_program')
        doubt(
          `The agent calls itself ${quote(opened.agent.reportedName ?? '')}, and nothing confirms that it follows the rules that make ${quote(definition?.name ?? name)} ask.`,
        );
      else if (rules.env && isWrapped)
        doubt(
          `The rules that make ${quote(name)} ask travel in environment variables, and nothing confirms that your command hands them on.`,
        );
    },
  };
}

/** Refuses a version that is too old to trust. In the sandbox it runs as an agent that does not ask, with no rules. */
export function rulesForVersion({ agent, rules, permissions }: Plan, info: AgentInfo, warn: Warn): AskingRules {
  if (judgeVersion(rules, info) !== 'too_old') return rules;
  if (isHeldBySandbox(agent, permissions)) {
    warnOfUnaskedWork(agent, warn);
    return NO_RULES;
  }
  const { name, definition } = agent;
  throw new AcpHostError(
    'agent_cannot_ask',
    `${quote(name)} is version ${quote(info.version ?? '')}, and is known to ask before it acts only from ${rules.oldestVersion}. ` +
      `Set the permissions to "all", or upgrade it${definition?.install ? `: ${definition.install}` : '.'}`,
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

function assertCarried({ name, placement }: FoundAgent, need: Need): void {
  const obstacle = findUnmetNeed(placement, [need]);
  if (obstacle) throw cannotAsk(`The rules that make ${quote(name)} ask cannot reach it: ${obstacle}.`);
}

function cannotAsk(reason: string, otherRemedy = ''): Error {
  return new AcpHostError(
    'agent_cannot_ask',
    `${reason} It runs only with the permissions set to "all"${otherRemedy}.`,
  );
}

/** Another program's version says nothing about the agent that it is `like`, so it is never compared. */
function judgeVersion(
  { oldestVersion, reportedNames }: AskingRules,
  { reportedName, version }: AcpOpenedSession['agent'],
): 'trusted' | 'too_old' | 'unreadable' | 'another_program' {
  if (reportedNames && reportedName !== undefined && !reportedNames.includes(reportedName)) return 'another_program';
  if (oldestVersion === undefined) return 'trusted';
  const number = /^v?(\d+(\.\d+)+(-[\w.-]+)?)/.exec(version ?? '')?.[1];
  if (number === undefined) return 'unreadable';
  return compareVersions(number, oldestVersion) < 0 ? 'too_old' : 'trusted';
}

import type { Policy } from '../conversation/policy/permissions.js';
import { DEFAULT_ACP_PROVIDER_LIMITS } from '../provider/limits.js';
import { settleAll } from '../support/cleanup.js';
import type { Warn } from '../support/codes.js';
import { invalidOptions } from '../support/errors.js';
import { parseOptions } from '../support/options.js';
import { createPacer } from '../support/pacer.js';
import { WarningQueue } from '../support/warning-queue.js';
import type { Transcript } from '../transcript/types.js';
import { askingRulesFor } from './agent/asking.js';
import { findAgent } from './agent/find-agent.js';
import { openConversation } from './agent/open-conversation.js';
import { checkAfterKilledHosts } from './agent/sandbox.js';
import { workspaceOf } from './agent/workspace.js';
import { type OpenSessionOptions, openSessionOptionsSchema } from './options.js';
import { openAccounts } from './results/accounts.js';
import { TrackedChanges } from './results/tracked-changes.js';
import { createSession, type Session } from './session.js';
import type { Delegates } from './tools/delegates.js';
import { bindTools, callsOneOf } from './tools/host-tools.js';
import { SessionTranscript } from './watching/session-transcript.js';
import { Subscribers } from './watching/subscribers.js';

const awaitTurnToOpen = createPacer();

/** Starts an agent and opens a conversation with it. If that fails, nothing is left running. */
export function openSession(
  options: OpenSessionOptions & { readonly transcript: true | Partial<Transcript['limits']> },
): Promise<Session & { readonly transcript: Transcript }>;
export function openSession(options: OpenSessionOptions): Promise<Session>;
export function openSession(options: OpenSessionOptions): Promise<Session> {
  return openSessionTelling(options);
}

/** Warnings wait for the first turn. `alsoTell` hears them at once, for a caller that runs none. */
export async function openSessionTelling(given: OpenSessionOptions, alsoTell?: Warn): Promise<Session> {
  // The caller may go on to change its object for the next session.
  const options = { ...given };
  await awaitTurnToOpen();
  parseOptions(openSessionOptionsSchema, options, 'openSession options');
  if (options.resume && options.fork) throw invalidOptions('Give resume or fork, not both.');
  const { permissions = 'deny', allowCommands = [], tools = {}, transcript } = options;
  const earlier = options.resume ?? options.fork;
  const warnings = new WarningQueue({ repeats: true, alsoTell });
  const warn = warnings.add;
  const subscribers = new Subscribers(
    transcript ? new SessionTranscript(transcript === true ? {} : transcript) : undefined,
    warn,
  );
  const agent = await findAgent(options, earlier);
  const rules = askingRulesFor(agent, permissions, warn);
  await checkAfterKilledHosts(agent.placement, warn);
  const accounts = await openAccounts(options, warn);

  let delegates: Delegates | undefined;
  try {
    if (options.delegates?.length) {
      const { startDelegates } = await import('./tools/delegates.js');
      delegates = await startDelegates(agent, options, accounts, warn);
    }
    const hostBinding = bindTools(tools, delegates?.binding, warn);
    const workspace = delegates?.workspace ?? workspaceOf(agent);
    const policy: Policy = {
      permissions,
      allowCommands: [...allowCommands],
      workspace,
      isHostTool: callsOneOf(hostBinding, warn),
      warn,
    };
    const opened = await openConversation({ agent, rules, options, warnings, hostBinding, subscribers, accounts });
    return createSession({
      ...opened,
      policy,
      recipient: { found: agent, agent: opened.agent, workspace },
      subscribers,
      tracing: accounts.tracing,
      changes: new TrackedChanges(agent.placement, warn),
      defaultTimeoutMs: options.limits?.promptTimeoutMs ?? DEFAULT_ACP_PROVIDER_LIMITS.promptTimeoutMs,
      lifetime: options.signal,
      close: () => settleAll([opened.close(), delegates?.release()]),
    });
  } catch (error) {
    await delegates?.release();
    throw error;
  }
}

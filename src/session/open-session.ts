import type { Policy } from '../conversation/policy/permissions.js';
import { Warnings } from '../conversation/warnings.js';
import { DEFAULT_ACP_PROVIDER_LIMITS } from '../provider/limits.js';
import { settleAll } from '../support/cleanup.js';
import { parseOptions } from '../support/options.js';
import { askingRulesFor } from './agent/asking.js';
import { findAgent } from './agent/find-agent.js';
import { openConversation } from './agent/open-conversation.js';
import { workspaceOf } from './agent/workspace.js';
import { assertResumable } from './binding.js';
import { type OpenSessionOptions, openSessionOptionsSchema } from './options.js';
import { createSession, type Session } from './session.js';
import type { Delegates } from './tools/delegates.js';
import { bindTools, callsOneOf } from './tools/host-tools.js';

/** Starts an agent and opens a conversation with it. If that fails, nothing is left running. */
export async function openSession(options: OpenSessionOptions): Promise<Session> {
  parseOptions(openSessionOptionsSchema, options, 'openSession options');
  const { permissions = 'deny', resume, tools = {} } = options;
  const warnings = new Warnings();
  const warn = warnings.add;
  const agent = await findAgent({ ...options, cwd: options.cwd ?? resume?.cwd });
  const { cwd } = agent.placement;
  if (resume) assertResumable(resume, { name: agent.name, cwd });
  const rules = askingRulesFor(agent, permissions, warn);

  let delegates: Delegates | undefined;
  try {
    if (options.delegates?.length) {
      const { startDelegates } = await import('./tools/delegates.js');
      delegates = await startDelegates(agent, options, warn);
    }
    const hostBinding = bindTools(tools, delegates?.binding, warn);
    const workspace = delegates?.workspace ?? workspaceOf(cwd, [agent.definition]);
    const policy: Policy = { permissions, workspace, isHostTool: callsOneOf(hostBinding, warn), warn };
    const opened = await openConversation({ agent, rules, options, warnings, hostBinding });
    return createSession({
      ...opened,
      policy,
      defaultTimeoutMs: options.limits?.promptTimeoutMs ?? DEFAULT_ACP_PROVIDER_LIMITS.promptTimeoutMs,
      lifetime: options.signal,
      close: () => settleAll([opened.close(), delegates?.release()]),
    });
  } catch (error) {
    await delegates?.release();
    throw error;
  }
}

import { DEFAULT_ACP_PROVIDER_LIMITS } from '../provider/limits.js';
import { settleAll } from '../support/cleanup.js';
import { parseOptions } from '../support/options.js';
import { makeAgentAsk } from './asking.js';
import { assertResumable } from './binding.js';
import { startConversation } from './conversation.js';
import type { Delegation } from './delegates.js';
import { resolveLaunch } from './launch.js';
import { type OpenSessionOptions, openSessionOptionsSchema } from './options.js';
import { createSession, type Session } from './session.js';
import { bindTools, callsOneOf } from './tools.js';
import { Warnings } from './warnings.js';

/** Starts an agent and opens a conversation with it. If that fails, nothing is left running. */
export async function openSession(options: OpenSessionOptions): Promise<Session> {
  parseOptions(openSessionOptionsSchema, options, 'openSession options');
  const { permissions = 'deny', resume, tools = {} } = options;
  const warnings = new Warnings();
  const warn = warnings.add;
  const launch = await resolveLaunch({ ...options, cwd: options.cwd ?? resume?.cwd });
  if (resume) assertResumable(resume, launch);
  const asking = makeAgentAsk(launch, permissions, warn);

  let delegation: Delegation | undefined;
  try {
    if (options.delegates?.length) {
      const { startDelegation } = await import('./delegates.js');
      delegation = await startDelegation(options, { permissions, cwd: launch.cwd, warn });
    }
    const hostBinding = bindTools(tools, delegation?.binding, warn);
    const conversation = await startConversation(asking, options, hostBinding);
    return createSession({
      ...conversation,
      policy: { permissions, cwd: launch.cwd, isHostTool: callsOneOf(hostBinding), warn },
      warnings,
      defaultTimeoutMs: options.limits?.promptTimeoutMs ?? DEFAULT_ACP_PROVIDER_LIMITS.promptTimeoutMs,
      lifetime: options.signal,
      release: () => settleAll([conversation.release(), delegation?.release()]),
    });
  } catch (error) {
    await delegation?.release();
    throw error;
  }
}

import * as z from 'zod';
import type { AgentProviderAccount } from '../runtime/contracts.js';
import { parseOptions } from '../support/options.js';
import { featureUnsupported } from './agent/agent-info.js';
import { findAgent } from './agent/find-agent.js';
import type { FoundAgent } from './agent/found-agent.js';
import { startAgent, unattendedSignIn } from './agent/start-agent.js';
import { bindingFor, bindingSchema, type SessionBinding } from './binding.js';
import { type AgentOptions, agentOptionsSchema, type OpenSessionOptions } from './options.js';

/** A conversation that an agent has stored. */
export interface StoredSession {
  /** For `resume`, `fork` or `deleteSession`. */
  readonly binding: SessionBinding;
  readonly title: string | undefined;
  /** An ISO time. */
  readonly updatedAt: string | undefined;
}

type HistoryOptions = AgentOptions & Pick<OpenSessionOptions, 'signInMethod'>;

const OWN_PROGRAM = 'Use its own program for that.';
const historySchema = agentOptionsSchema.extend({ signInMethod: z.string().min(1).optional() });
const deleteSchema = historySchema.extend({ binding: bindingSchema });
const signOutSchema = agentOptionsSchema.extend({
  sandbox: z.undefined('The sandbox has only a copy of the sign-in. Sign out without it').optional(),
});

/** Lists the conversations that an agent has stored for `cwd`, the newest first. */
export async function listSessions(options: HistoryOptions): Promise<StoredSession[]> {
  parseOptions(historySchema, options, 'listSessions options');
  const agent = await findAgent(options);
  const stored = await withAccount(agent, options, ({ listConversations }) => {
    if (!listConversations)
      throw featureUnsupported(agent.name, 'list its conversations', 'Store each session.binding yourself.');
    return listConversations({ workingDirectory: agent.placement.cwd, signal: options.signal });
  });
  return stored
    .map(({ binding, title, updatedAt }) => ({ binding: bindingFor(agent, binding.conversationId), title, updatedAt }))
    .sort((one, other) => (other.updatedAt ?? '').localeCompare(one.updatedAt ?? ''));
}

/** Has the agent delete one of its conversations, for good. */
export async function deleteSession(options: HistoryOptions & { readonly binding: SessionBinding }): Promise<void> {
  const { conversationId } = parseOptions(deleteSchema, options, 'deleteSession options').binding;
  const agent = await findAgent(options, options.binding);
  await withAccount(agent, options, ({ deleteConversation }) => {
    if (!deleteConversation) throw featureUnsupported(agent.name, 'delete a conversation', OWN_PROGRAM);
    return deleteConversation({ binding: { conversationId }, signal: options.signal });
  });
}

/** Has the agent forget its stored sign-in. That holds for every program that uses it. */
export async function signOut(options: Omit<AgentOptions, 'sandbox'>): Promise<void> {
  parseOptions(signOutSchema, options, 'signOut options');
  const agent = await findAgent(options);
  await withAccount(agent, options, (account) => {
    if (!account.signOut) throw featureUnsupported(agent.name, 'sign out', OWN_PROGRAM);
    return account.signOut({ signal: options.signal });
  });
}

async function withAccount<Result>(
  agent: FoundAgent,
  options: HistoryOptions,
  use: (account: AgentProviderAccount) => Promise<Result>,
): Promise<Result> {
  const launch = agent.placement.planLaunch();
  const instance = await startAgent(agent, launch, options, {
    signInMethod: options.signInMethod ?? unattendedSignIn(agent, launch),
  });
  try {
    return await use(instance.adapter.account ?? {});
  } finally {
    await instance.dispose();
  }
}

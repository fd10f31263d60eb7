import { unverifiedAgents } from '../../agents/agent-names.js';
import { Conversation } from '../../conversation/conversation.js';
import { Settings } from '../../conversation/settings.js';
import { Meter } from '../../conversation/spending/meter.js';
import type { TracedAgent } from '../../conversation/tracing/turn-span.js';
import type { AgentTurnCompletion } from '../../protocol/events.js';
import { type AgentSessionId, parseAgentSessionId } from '../../protocol/ids.js';
import type { AgentProviderInstance } from '../../runtime/contracts.js';
import { cleanUpAfter } from '../../runtime/errors.js';
import type { AgentProviderConfiguration, AgentProviderSession } from '../../runtime/session-contracts.js';
import type { Sandbox } from '../../sandbox/sandbox.js';
import { ignore } from '../../support/cleanup.js';
import { AgentProcessError } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { bindingFor, type SessionBinding } from '../binding.js';
import { assertDirectoriesArrive, planInstructions } from '../context/delivery.js';
import type { Plan } from '../plan/types.js';
import { type AgentInfo, readAgentInfo } from './agent-info.js';
import { rulesForVersion } from './asking.js';
import { policySteps, unreviewedSettings } from './policy-steps.js';
import { type ConversationOpening, createOrResume, startPlannedAgent } from './start-conversation.js';
import { describeClosedServers, describeWithheld } from './withheld.js';

const MAX_NAMED_REFUSALS = 5;

/** A running agent with one open conversation, whose settings are confirmed. */
export interface OpenConversation {
  readonly conversation: Conversation;
  readonly source: AgentProviderSession;
  readonly sessionId: AgentSessionId;
  readonly binding: SessionBinding;
  readonly agent: AgentInfo;
  readonly capabilities: AgentProviderInstance['capabilities'];
  readonly settings: Settings;
  readonly traced: TracedAgent;
  close(): Promise<void>;
}

/** Opens the conversation of a session or of a delegate. If it fails, nothing is left running. */
export async function openConversation(opening: ConversationOpening): Promise<OpenConversation> {
  const { plan } = opening;
  const { agent } = plan;
  if (!agent.confined) return open(opening);
  const closedServers = describeClosedServers(agent.confined);
  if (closedServers) opening.warnings.add('sandbox_withheld', closedServers);
  const refusals: string[] = [];
  const onDiagnostic: Plan['onDiagnostic'] = (seen) => {
    if (seen.kind === 'sandbox' && seen.code === 'sandbox_host_refused') refusals.push(seen.text);
    return plan.onDiagnostic?.(seen);
  };
  try {
    return await open({ ...opening, plan: { ...plan, onDiagnostic } });
  } catch (error) {
    // An agent that lacks its key asks for a sign-in, or just exits.
    if (error instanceof AgentProcessError && (error.code === 'acp_authentication_required' || error.exitStatus))
      addToMessage(error, [describeWithheld(agent.confined), ...refusals.slice(0, MAX_NAMED_REFUSALS)]);
    throw error;
  }
}

/** The error keeps its class and its fields. Node prints the stack, which has its own copy of the message. */
function addToMessage(error: Error, sentences: readonly string[]): void {
  const message = [error.message, ...sentences].join(' ');
  error.stack = error.stack?.replace(error.message, () => message);
  error.message = message;
}

async function open(opening: ConversationOpening): Promise<OpenConversation> {
  const { plan, warnings } = opening;
  const { agent } = plan;
  warnIfUnverified(opening);
  let toolsReached = false;
  const meter = new Meter({
    agentName: agent.name,
    usageScope: agent.definition?.usageScope,
    outputIncludesThoughts: agent.definition?.dialect?.outputIncludesThoughts,
    continues: Boolean(plan.resume ?? plan.fork),
    budget: opening.budget,
  });
  let sandbox: Sandbox | undefined;
  const onToolsReached = (): void => {
    toolsReached = true;
  };
  const instance = await startPlannedAgent(opening, meter, onToolsReached, (started) => (sandbox = started));
  const close = (): Promise<void> => instance.dispose();
  try {
    const info = await readAgentInfo(agent, instance);
    const held = rulesForVersion(plan, info, warnings.add);
    assertDirectoriesArrive(agent, info);
    const { inPrompt, forBinding } = planInstructions(plan, info, warnings.add);
    const sessionId = parseAgentSessionId(crypto.randomUUID());
    const source = await createOrResume(instance, sessionId, opening);
    // This layer always asks the driver for selectable settings.
    const port = source.configuration as Extract<AgentProviderConfiguration, { kind: 'selectable' }>;
    const settings = new Settings(port, held.settings);
    const unreviewed = await unreviewedSettings(plan, settings);
    if (unreviewed) await settings.apply({ config: unreviewed }, plan.signal);
    await settings.apply(plan, plan.signal);
    plan.signal?.throwIfAborted();

    async function restoreAskingMode(): Promise<void> {
      if (await settings.restoreAskingMode())
        warnings.add('asking_mode_restored', 'The agent had left the mode in which it asks, and was put back.');
    }

    /** A turn with no completion has lost its agent, and a sandbox that ends checks itself. */
    async function checkSandbox(completion?: AgentTurnCompletion): Promise<void> {
      if (!completion || !sandbox) return;
      await sandbox.check();
      sandbox.warnings.flush(warnings.add);
    }

    function explainEnding(completion?: AgentTurnCompletion): void {
      if (!completion) return;
      // Some agents report a model that they cannot reach as a refusal.
      if (agent.confined && (completion.outcome === 'failed' || completion.reason === 'refusal'))
        warnings.add('sandbox_withheld', describeWithheld(agent.confined));
      // A turn that was cut short may have ended before the agent came to the tools.
      if (!opening.hostBinding || toolsReached || completion.outcome !== 'completed') return;
      const remedy =
        agent.definition?.mcpRemedy ?? 'Check that its settings allow MCP servers, and that it can reach 127.0.0.1.';
      warnings.add(
        'host_tools_unlisted',
        `${quote(agent.name)} never asked for the host's tools, so its model had none of them. ${remedy}`,
      );
    }

    const { conversationId } = source.binding;
    const traced = {
      name: agent.name,
      version: info.version,
      conversationId,
      like: agent.definition?.name,
      model: () => settings.model,
      usage: () => meter.turnUsage,
    };
    const span = opening.isDelegate ? opening.tracing?.observeDelegate(traced) : undefined;
    return {
      conversation: new Conversation({
        source: inPrompt?.wrap(source) ?? source,
        sessionId,
        warnings,
        steps: [
          { conclude: checkSandbox },
          ...policySteps(opening),
          { beforePrompt: restoreAskingMode },
          meter,
          // The agent may have changed its model during the turn.
          {
            conclude: () => settings.list().then(ignore, ignore),
            report: () => (settings.model === undefined ? undefined : { model: settings.model }),
          },
          { conclude: explainEnding },
          inPrompt,
          span,
        ].filter((step) => step !== undefined),
        listeners: opening.subscribers,
      }),
      source,
      sessionId,
      binding: { ...bindingFor(agent, conversationId), ...forBinding },
      agent: info,
      capabilities: instance.capabilities,
      settings,
      traced,
      close,
    };
  } catch (error) {
    throw await cleanUpAfter(instance.capabilities.providerKey, error, close);
  }
}

function warnIfUnverified({ plan, warnings }: ConversationOpening): void {
  const { name, definition } = plan.agent;
  if (!unverifiedAgents().some((agent) => agent === definition)) return;
  warnings.add(
    'agent_unverified',
    `${quote(name)} is unverified: acp-host is not tested with it. To check it, run: acp-host doctor --agent ${definition?.name}`,
  );
}

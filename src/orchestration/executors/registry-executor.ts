import { Conversation } from '../../conversation/conversation.js';
import { AcpHostError } from '../../conversation/errors.js';
import { Settings } from '../../conversation/settings.js';
import type { AgentSessionConfiguration } from '../../protocol/configuration.js';
import {
  type AgentSessionBinding,
  parseAgentConfigurationRevisionId,
  parseAgentInstanceId,
  parseAgentSessionId,
} from '../../protocol/ids.js';
import type { AgentProviderInstance } from '../../runtime/contracts.js';
import { AgentProviderSessionCleanupError, cleanUpAfter } from '../../runtime/errors.js';
import type { AgentProviderRegistry } from '../../runtime/registry.js';
import type { AgentProviderSession } from '../../runtime/session-contracts.js';
import { ignore } from '../../support/cleanup.js';
import type { Warn } from '../../support/codes.js';
import { parseOptions } from '../../support/options.js';
import { quote } from '../../support/text.js';
import { WarningQueue } from '../../support/warning-queue.js';
import type { DelegationExecutor, DelegationTarget } from '../contracts.js';
import { DelegationError } from '../errors.js';
import { objectWith } from '../options.js';
import {
  type Child,
  createChildExecutor,
  type DelegatedSessionOpening,
  type IdleSessionOptions,
} from './session-executor.js';

export interface RegistryExecutorOptions extends IdleSessionOptions {
  /** It stays yours: dispose of it after the executor. */
  readonly registry: AgentProviderRegistry;
}

type Opening = DelegatedSessionOpening<AgentSessionBinding>;

/** The default executor: each child is a session of one of the registry's instances. */
export function createRegistryExecutor({ registry, ...idleOptions }: RegistryExecutorOptions): DelegationExecutor {
  parseOptions(objectWith<AgentProviderRegistry>('requireInstance'), registry, 'registry');
  return createChildExecutor<AgentSessionBinding>(idleOptions, (opening) =>
    openConfigured(instanceOf(registry, opening.run.target), opening).catch(async (error: unknown) => {
      // Until its cleanup succeeds, the instance opens nothing else. The registry's disposal tries once more.
      if (error instanceof AgentProviderSessionCleanupError) await error.retryCleanup().catch(ignore);
      throw error;
    }),
  );
}

export function instanceOf(registry: AgentProviderRegistry, target: DelegationTarget): AgentProviderInstance {
  return registry.requireInstance(parseAgentInstanceId(target.instanceId ?? target.id));
}

async function openConfigured(instance: AgentProviderInstance, opening: Opening): Promise<Child<AgentSessionBinding>> {
  const { run, signal } = opening;
  const source = await open(instance, opening);
  const warnings = new WarningQueue({ repeats: true });
  try {
    const checkBeforePrompt = await holdToConfig(source, run.target, warnings.add, signal);
    const sessionId = parseAgentSessionId(run.taskId);
    const conversation = new Conversation({
      source,
      sessionId,
      warnings,
      steps: [{ beforePrompt: checkBeforePrompt }],
    });
    return { conversation, binding: source.binding, close: () => source.close() };
  } catch (error) {
    throw await cleanUpAfter(instance.capabilities.providerKey, error, () => source.close({ reason: 'error' }));
  }
}

/** Applies a target's `config`, and returns the check that puts it back. It may be all that makes the child ask. */
async function holdToConfig(
  { configuration }: AgentProviderSession,
  { config = {} }: DelegationTarget,
  warn: Warn,
  signal: AbortSignal,
): Promise<(() => Promise<void>) | undefined> {
  if (Object.keys(config).length === 0) return undefined;
  if (configuration.kind !== 'selectable') throw configRejected("Its driver needs configuration: 'selectable'.");
  const settings = new Settings(configuration);

  async function restore(): Promise<void> {
    const changed = await settings.findUnmet({ config });
    if (!changed) return;
    await settings.apply({ config });
    warn('setting_restored', `The agent had changed ${quote(changed.name)}, which was put back to the target's value.`);
  }

  await settings.apply({ config }, signal).catch(rethrowAsRejection);
  return () => restore().catch(rethrowAsRejection);
}

function rethrowAsRejection(error: unknown): never {
  throw error instanceof AcpHostError && error.name === 'AcpHostError' ? configRejected(error.message) : error;
}

function configRejected(reason: string): DelegationError {
  return new DelegationError('configuration_rejected', `The target's config cannot be applied. ${reason}`);
}

async function open(instance: AgentProviderInstance, opening: Opening): Promise<AgentProviderSession> {
  const { run, resume, hostBinding, signal } = opening;
  const { adapter, capabilities } = instance;
  const revision = parseAgentConfigurationRevisionId(run.target.id);
  const configuration: AgentSessionConfiguration =
    capabilities.configuration.kind === 'managed'
      ? { kind: 'managed', revision }
      : { kind: 'selected', revision, catalogRevision: 1, selections: [] };
  const { taskId, workingDirectory } = run;
  const input = { sessionId: parseAgentSessionId(taskId), workingDirectory, configuration, hostBinding, signal };
  if (!resume) return adapter.createSession({ ...input, onBindingCreated: ignore });
  if (adapter.resumption.kind === 'supported') return adapter.resumption.resumeSession({ ...input, binding: resume });
  const message = "The task's session was closed, and its agent cannot resume one. Delegate a new task.";
  throw new DelegationError('conversation_lost', message);
}

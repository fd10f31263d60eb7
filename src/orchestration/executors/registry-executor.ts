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
import { parseOptions } from '../../support/options.js';
import type { DelegationExecutor, DelegationTarget } from '../contracts.js';
import { DelegationError } from '../errors.js';
import { objectWith } from '../options.js';
import { createSessionExecutor, type DelegatedSessionOpening, type IdleSessionOptions } from './session-executor.js';
import { applyTargetConfig } from './target-config.js';

export interface RegistryExecutorOptions extends IdleSessionOptions {
  /** It stays yours: dispose of it after the executor. */
  readonly registry: AgentProviderRegistry;
}

type Opening = DelegatedSessionOpening<AgentSessionBinding>;

/** The default executor: each child is a session of one of the registry's instances. */
export function createRegistryExecutor({ registry, ...idleOptions }: RegistryExecutorOptions): DelegationExecutor {
  parseOptions(objectWith<AgentProviderRegistry>('requireInstance'), registry, 'registry');
  return createSessionExecutor<AgentSessionBinding>({
    ...idleOptions,
    open: (opening) =>
      openConfigured(instanceOf(registry, opening.run.target), opening).catch(async (error: unknown) => {
        // Until its cleanup succeeds, the instance opens nothing else. The registry's disposal tries once more.
        if (error instanceof AgentProviderSessionCleanupError) await error.retryCleanup().catch(ignore);
        throw error;
      }),
  });
}

export function instanceOf(registry: AgentProviderRegistry, target: DelegationTarget): AgentProviderInstance {
  return registry.requireInstance(parseAgentInstanceId(target.instanceId ?? target.id));
}

async function openConfigured(instance: AgentProviderInstance, opening: Opening): Promise<AgentProviderSession> {
  const session = await open(instance, opening);
  try {
    await applyTargetConfig(session.configuration, opening.run.target, opening.signal);
    return session;
  } catch (error) {
    throw await cleanUpAfter(instance.capabilities.providerKey, error, () => session.close({ reason: 'error' }));
  }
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

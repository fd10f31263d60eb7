import * as z from 'zod';
import type { AgentCapabilities } from '../protocol/capabilities.js';
import {
  type AgentInstanceId,
  type AgentProviderKey,
  parseAgentInstanceId,
  safeParseAgentProviderKey,
} from '../protocol/ids.js';
import { retryableCleanup } from '../support/cleanup.js';
import { codeOf, messageOf } from '../support/errors.js';
import { parseOptions } from '../support/options.js';
import type {
  AgentOperationOptions,
  AgentProviderDefinition,
  AgentProviderDriver,
  AgentProviderInstance,
  AgentProviderReadiness,
} from './contracts.js';
import { AgentProviderRegistryError, AgentProviderSessionCleanupError } from './errors.js';
import { guardInstance, isDisposed } from './guard/instance.js';

export interface AgentProviderRegistryInput {
  readonly drivers: readonly AgentProviderDriver[];
  readonly definitions: readonly AgentProviderDefinition[];
  /** Aborts the start of the instances. */
  readonly signal?: AbortSignal;
}

/** The started instances of a host. */
export interface AgentProviderRegistry {
  requireInstance(instanceId: AgentInstanceId): AgentProviderInstance;
  getInstance(instanceId: AgentInstanceId): AgentProviderInstance | null;
  hasInstance(instanceId: AgentInstanceId): boolean;
  listInstances(): readonly AgentProviderInstance[];
  listProviderCatalogEntries(): readonly { providerKey: AgentProviderKey; supportsMultipleInstances: boolean }[];
  listInstanceCatalogEntries(): readonly {
    providerKey: AgentProviderKey;
    instanceId: AgentInstanceId;
    capabilities: AgentCapabilities;
  }[];
  checkReadiness(instanceId: AgentInstanceId, options?: AgentOperationOptions): Promise<AgentProviderReadiness>;
  /** Disposes of the instances, last first. If it fails, call it again. */
  dispose(): Promise<void>;
}

type Disposals = Map<AgentInstanceId, () => Promise<void>>;

const inputSchema = z.object({
  drivers: z.array(z.unknown()),
  definitions: z.array(z.object({})),
  signal: z.instanceof(AbortSignal).optional(),
});

/** Starts one instance for each definition. If one fails, those already started are disposed of. */
export async function createAgentProviderRegistry(input: AgentProviderRegistryInput): Promise<AgentProviderRegistry> {
  parseOptions(inputSchema, input, 'registry options');
  const drivers = indexDrivers(input.drivers);
  const instances = new Map<AgentInstanceId, AgentProviderInstance>();
  const disposals: Disposals = new Map();

  for (const [driver, definition] of pairWithDrivers(input.definitions, drivers)) {
    const { providerKey, instanceId } = definition;
    try {
      const source = await driver.materialize(definition, { signal: input.signal });
      const instance = await guardInstance(source, { providerKey, instanceId, parseEvents: true });
      instances.set(instanceId, instance);
      disposals.set(instanceId, instance.dispose);
    } catch (error) {
      throw await rollBack(error, definition, disposals);
    }
  }
  return serve(drivers, instances, disposals);
}

function indexDrivers(drivers: readonly AgentProviderDriver[]): Map<AgentProviderKey, AgentProviderDriver> {
  const byKey = new Map<AgentProviderKey, AgentProviderDriver>();
  for (const driver of drivers) {
    if (!safeParseAgentProviderKey(driver?.providerKey).success || typeof driver.materialize !== 'function') {
      throw new AgentProviderRegistryError('invalid_driver', 'Make each driver with defineAgentProviderDriver.');
    }
    const { providerKey } = driver;
    if (byKey.has(providerKey)) {
      throw new AgentProviderRegistryError('duplicate_provider', `Two drivers have the key "${providerKey}".`, {
        providerKey,
      });
    }
    byKey.set(providerKey, driver);
  }
  return byKey;
}

/** Checks every definition before anything starts. */
function pairWithDrivers(
  definitions: readonly AgentProviderDefinition[],
  drivers: ReadonlyMap<AgentProviderKey, AgentProviderDriver>,
): [AgentProviderDriver, AgentProviderDefinition][] {
  const instanceIds = new Set<AgentInstanceId>();
  const used = new Set<AgentProviderDriver>();
  return definitions.map((definition) => {
    const { providerKey } = definition;
    const instanceId = parseAgentInstanceId(definition.instanceId);
    const subject = { providerKey, instanceId };
    const driver = drivers.get(providerKey);
    if (instanceIds.has(instanceId)) {
      throw new AgentProviderRegistryError(
        'duplicate_instance',
        `Two definitions have the ID "${instanceId}".`,
        subject,
      );
    }
    if (!driver) {
      throw new AgentProviderRegistryError(
        'provider_not_registered',
        `No driver has the key "${providerKey}".`,
        subject,
      );
    }
    if (used.has(driver) && !driver.supportsMultipleInstances) {
      const message = `The driver "${providerKey}" supports one instance only.`;
      throw new AgentProviderRegistryError('multiple_instances_unsupported', message, subject);
    }
    instanceIds.add(instanceId);
    used.add(driver);
    return [driver, definition];
  });
}

async function rollBack(error: unknown, definition: AgentProviderDefinition, disposals: Disposals): Promise<Error> {
  const { providerKey, instanceId } = definition;
  await disposeEach(disposals);
  const receipt = error instanceof AgentProviderSessionCleanupError ? error : undefined;
  if (receipt) disposals.set(instanceId, receipt.retryCleanup);

  const failure = receipt ? receipt.cause : error;
  const details = {
    providerKey,
    instanceId,
    cleanupFailureInstanceIds: [...disposals.keys()],
    retryCleanup: retryableCleanup(() => disposeAll(disposals)),
  };
  if (failure instanceof AgentProviderRegistryError) {
    return new AgentProviderRegistryError(failure.code, failure.message, { ...details, cause: failure.cause });
  }
  const code =
    codeOf(failure) === 'invalid_instance' ? 'instance_contract_mismatch' : 'instance_materialization_failed';
  const message = `Instance "${instanceId}" did not start. ${messageOf(failure)}`;
  return new AgentProviderRegistryError(code, message, { ...details, cause: failure });
}

/** Leaves in `disposals` only those that failed, and returns their errors. */
async function disposeEach(disposals: Disposals): Promise<unknown[]> {
  const errors: unknown[] = [];
  for (const [instanceId, dispose] of [...disposals].reverse()) {
    try {
      await dispose();
      disposals.delete(instanceId);
    } catch (error) {
      errors.push(error);
    }
  }
  return errors;
}

async function disposeAll(disposals: Disposals): Promise<void> {
  const errors = await disposeEach(disposals);
  if (errors.length === 0) return;
  const message = `Cleanup failed; dispose again to retry. ${errors.map(messageOf).join(' ')}`;
  throw new AgentProviderRegistryError('instance_cleanup_failed', message, {
    cause: new AggregateError(errors),
    cleanupFailureInstanceIds: [...disposals.keys()],
    retryCleanup: () => disposeAll(disposals),
  });
}

function serve(
  drivers: ReadonlyMap<AgentProviderKey, AgentProviderDriver>,
  instances: Map<AgentInstanceId, AgentProviderInstance>,
  disposals: Disposals,
): AgentProviderRegistry {
  let disposed = false;
  const cleanup = retryableCleanup(() => disposeAll(disposals));
  const listInstances = (): AgentProviderInstance[] => [...instances.values()].filter((each) => !isDisposed(each));
  const getInstance = (instanceId: AgentInstanceId): AgentProviderInstance | null => {
    const instance = instances.get(instanceId);
    return instance && !isDisposed(instance) ? instance : null;
  };

  function requireInstance(instanceId: AgentInstanceId): AgentProviderInstance {
    if (disposed) throw new AgentProviderRegistryError('registry_disposed', 'The registry has been disposed of.');
    const instance = getInstance(instanceId);
    if (instance) return instance;
    throw instances.has(instanceId)
      ? new AgentProviderRegistryError('instance_disposed', `Instance "${instanceId}" has been disposed of.`, {
          instanceId,
        })
      : new AgentProviderRegistryError('instance_not_found', `No definition has the ID "${instanceId}".`, {
          instanceId,
        });
  }

  return {
    requireInstance,
    getInstance,
    listInstances,
    hasInstance: (instanceId) => getInstance(instanceId) !== null,
    listProviderCatalogEntries: () =>
      [...drivers.values()].map(({ providerKey, supportsMultipleInstances }) => ({
        providerKey,
        supportsMultipleInstances,
      })),
    listInstanceCatalogEntries: () =>
      listInstances().map(({ instanceId, capabilities }) => ({
        providerKey: capabilities.providerKey,
        instanceId,
        capabilities,
      })),
    checkReadiness: async (instanceId, options) => requireInstance(instanceId).checkReadiness(options),
    dispose() {
      disposed = true;
      instances.clear();
      return cleanup();
    },
  };
}

import {
  type AgentInstanceId,
  type AgentProviderKey,
  parseAgentInstanceId,
  parseAgentProviderKey,
} from '../protocol/ids.js';
import { invalidOptions, messageOf } from '../support/errors.js';
import type { AgentProviderDriver, AgentProviderInstanceSource } from './contracts.js';
import { AgentProviderRegistryError } from './errors.js';

/** What a provider gives to `defineAgentProviderDriver`. */
export interface AgentProviderDriverDefinition<Configuration> {
  readonly providerKey: AgentProviderKey;
  readonly supportsMultipleInstances: boolean;
  /** Turns a definition's stored `driverConfiguration` into your own type, or throws. */
  parseConfiguration(value: unknown): Configuration;
  validateConfiguration?(configuration: Configuration): void | Promise<void>;
  createInstance(input: {
    readonly instanceId: AgentInstanceId;
    readonly configuration: Configuration;
    readonly signal?: AbortSignal;
  }): AgentProviderInstanceSource | Promise<AgentProviderInstanceSource>;
}

/** Makes a driver whose instances are held to the contracts: inputs, capabilities, event shapes and their order. */
export function defineAgentProviderDriver<Configuration>(
  definition: AgentProviderDriverDefinition<Configuration>,
): AgentProviderDriver {
  return defineDriver(definition, { parseEvents: true });
}

/** The events of this package's own provider are typed where they are built, so only their order is checked. */
export function defineDriver<Configuration>(
  definition: AgentProviderDriverDefinition<Configuration>,
  { parseEvents }: { readonly parseEvents: boolean },
): AgentProviderDriver {
  const providerKey = parseAgentProviderKey(definition.providerKey);
  if (typeof definition.parseConfiguration !== 'function' || typeof definition.createInstance !== 'function') {
    throw invalidOptions('A driver needs the functions parseConfiguration and createInstance.');
  }

  async function readConfiguration(instanceId: AgentInstanceId, value: unknown): Promise<Configuration> {
    try {
      const configuration = definition.parseConfiguration(value);
      await definition.validateConfiguration?.(configuration);
      return configuration;
    } catch (cause) {
      const message = `The configuration of instance "${instanceId}" is invalid. ${messageOf(cause)}`;
      throw new AgentProviderRegistryError('invalid_instance_configuration', message, {
        providerKey,
        instanceId,
        cause,
      });
    }
  }

  return Object.freeze<AgentProviderDriver>({
    providerKey,
    supportsMultipleInstances: definition.supportsMultipleInstances,
    async materialize(wanted, { signal } = {}) {
      const instanceId = parseAgentInstanceId(wanted.instanceId);
      if (wanted.providerKey !== providerKey) {
        throw invalidOptions(`Instance "${instanceId}" belongs to "${wanted.providerKey}", not to "${providerKey}".`);
      }
      const configuration = await readConfiguration(instanceId, wanted.driverConfiguration);
      // Loaded on first use, and before there is an instance that a failure would strand.
      const { guardInstance } = await import('./guard/instance.js');
      const source = await definition.createInstance({ instanceId, configuration, signal });
      return guardInstance(source, { providerKey, instanceId, parseEvents });
    },
  });
}

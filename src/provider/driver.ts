import * as z from 'zod';
import type { AgentProviderDriver } from '../runtime/contracts.js';
import { defineDriver } from '../runtime/driver.js';
import { parseOptions } from '../support/options.js';
import { type AcpProviderDriverOptions, type ProviderSettings, resolveSettings } from './options.js';

/** Makes a driver for an ACP agent on streams that you supply. To start a program, use `acp-host/provider/node`. */
export function createAcpProviderDriver(options: AcpProviderDriverOptions): AgentProviderDriver {
  return driverFor(resolveSettings(options));
}

export function driverFor(settings: ProviderSettings): AgentProviderDriver {
  return defineDriver(
    {
      providerKey: settings.providerKey,
      supportsMultipleInstances: true,
      // A stored definition must not be able to say what is launched.
      parseConfiguration: (value) => parseOptions(z.strictObject({}), value, 'driverConfiguration, which must be {}'),
      async createInstance({ instanceId, signal }) {
        // Most of the provider is behind this import. A program that starts no agent does not wait for it.
        const { createInstance } = await import('./instance.js');
        return createInstance(instanceId, settings, signal);
      },
    },
    { parseEvents: false },
  );
}

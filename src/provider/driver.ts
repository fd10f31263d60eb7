import * as z from 'zod';
import type { AgentProviderDriver } from '../runtime/contracts.js';
import { defineDriver } from '../runtime/driver.js';
import { parseOptions } from '../support/options.js';
import { createInstance } from './instance.js';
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
      createInstance: ({ instanceId, signal }) => createInstance(instanceId, settings, signal),
    },
    { parseEvents: false },
  );
}

import * as z from 'zod';
import { type AgentCapabilities, parseAgentCapabilities, UNSUPPORTED } from '../../protocol/capabilities.js';
import { type AgentInstanceId, type AgentProviderKey, parseAgentSessionBinding } from '../../protocol/ids.js';
import { parser } from '../../protocol/parse.js';
import { retryableCleanup } from '../../support/cleanup.js';
import { messageOf } from '../../support/errors.js';
import { deepFreeze } from '../../support/freeze.js';
import type { AgentProviderInstance, AgentProviderInstanceSource } from '../contracts.js';
import { AgentProviderContractError, cleanUpAfter } from '../errors.js';
import { PendingCleanups } from '../pending-cleanups.js';
import { guardAuthentication } from './authentication.js';
import { Openings } from './openings.js';
import { type Rules, violation } from './rules.js';

export interface InstanceSource extends AgentProviderInstanceSource {
  /** This package's provider lists its own cleanups here, so that one check covers its and the runtime's. */
  readonly pendingCleanups?: PendingCleanups;
}

interface Expected {
  readonly providerKey: AgentProviderKey;
  readonly instanceId: AgentInstanceId;
  readonly parseEvents: boolean;
}

/** An instance that is held to the contract already. A copy of one is not, and is wrapped again. */
class GuardedInstance {
  readonly #openings: Openings;

  constructor(openings: Openings) {
    this.#openings = openings;
  }

  get isDisposed(): boolean {
    return this.#openings.stopped;
  }
}

const parseReadiness = parser(
  'readiness',
  z.object({
    status: z.enum(['ready', 'missing_executable', 'missing_credentials', 'unsupported_version', 'unavailable']),
    checkedAt: z.string(),
    version: z.string().optional(),
    reason: z.string().optional(),
    diagnostics: z.object({ data: z.record(z.string(), z.unknown()) }),
  }),
);

/** Wraps a provider's instance so that both sides keep the contract. One that breaks it is disposed of. */
export async function guardInstance(
  source: AgentProviderInstanceSource,
  expected: Expected,
): Promise<AgentProviderInstance> {
  let capabilities: AgentCapabilities;
  try {
    capabilities = checkInstance(source, expected);
  } catch (cause) {
    const message = `The provider's instance breaks its contract. ${messageOf(cause)}`;
    const error = new AgentProviderContractError(expected.providerKey, 'invalid_instance', message, { cause });
    throw await cleanUpAfter(expected.providerKey, error, async () => source?.dispose?.());
  }
  if (source instanceof GuardedInstance) return source as AgentProviderInstanceSource as AgentProviderInstance;
  return wrap(source, { capabilities, parseEvents: expected.parseEvents });
}

export function isDisposed(instance: AgentProviderInstance): boolean {
  return instance instanceof GuardedInstance && instance.isDisposed;
}

function checkInstance(source: AgentProviderInstanceSource, expected: Expected): AgentCapabilities {
  const capabilities = deepFreeze(parseAgentCapabilities(source.capabilities));
  const { resumption, authentication } = source.adapter;
  const demands: [boolean, string][] = [
    [source.instanceId === expected.instanceId, 'It has another instanceId than its definition.'],
    [capabilities.providerKey === expected.providerKey, 'Its capabilities have another providerKey than its driver.'],
    [
      [source.adapter.createSession, source.checkReadiness, source.dispose].every(
        (member) => typeof member === 'function',
      ),
      'It needs the functions adapter.createSession, checkReadiness and dispose.',
    ],
    [
      (resumption?.kind === 'supported') === capabilities.sessions.resume,
      'adapter.resumption contradicts its capabilities.',
    ],
    [
      (authentication?.kind ?? 'unsupported') === capabilities.authentication.kind,
      'adapter.authentication contradicts its capabilities.',
    ],
  ];
  const broken = demands.find(([holds]) => !holds);
  if (broken) throw new Error(broken[1]);
  return capabilities;
}

function wrap(source: InstanceSource, rules: Rules): AgentProviderInstance {
  const { adapter } = source;
  const { resumption = UNSUPPORTED, authentication = UNSUPPORTED, hostBinding = UNSUPPORTED } = adapter;
  const pendingCleanups =
    source.pendingCleanups instanceof PendingCleanups
      ? source.pendingCleanups
      : new PendingCleanups(rules.capabilities.providerKey);
  const openings = new Openings(rules, hostBinding, pendingCleanups);
  const cleanup = retryableCleanup(async () => {
    await openings.closeAll();
    await source.dispose();
  });

  const members: AgentProviderInstance = {
    instanceId: source.instanceId,
    capabilities: rules.capabilities,
    accountQuota: UNSUPPORTED,
    environment: UNSUPPORTED,
    adapter: {
      async createSession(input) {
        const forkOf = input?.forkOf && parseAgentSessionBinding(input.forkOf);
        if (forkOf && !adapter.account?.forks)
          throw violation(rules, 'input_capability_mismatch', 'This provider cannot fork a conversation.');
        return openings.create(input, (checked) => adapter.createSession({ ...checked, ...(forkOf && { forkOf }) }));
      },
      resumption:
        resumption.kind === 'supported'
          ? {
              kind: 'supported',
              resumeSession: (input) => openings.resume(input, (checked) => resumption.resumeSession(checked)),
            }
          : UNSUPPORTED,
      authentication: guardAuthentication(authentication, rules, openings),
      hostBinding,
      branching: UNSUPPORTED,
      ...(adapter.account && { account: adapter.account }),
    },
    async checkReadiness(options) {
      options?.signal?.throwIfAborted();
      openings.assertRunning();
      return parseReadiness(await source.checkReadiness(options));
    },
    dispose() {
      openings.stop();
      return cleanup();
    },
  };
  return Object.freeze(Object.assign(new GuardedInstance(openings), members));
}

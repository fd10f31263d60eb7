import * as z from 'zod';
import { authenticationFlowSchema, UNSUPPORTED } from '../../protocol/capabilities.js';
import { idSchema } from '../../protocol/ids.js';
import { parser } from '../../protocol/parse.js';
import type { AgentProviderAuthentication } from '../contracts.js';
import type { Openings } from './openings.js';
import { type Rules, violation } from './rules.js';

const parseStart = parser(
  'sign-in',
  z.object({
    attemptId: idSchema,
    flow: authenticationFlowSchema,
    deadlineAt: z.iso.datetime({ offset: true }).optional(),
    signal: z.instanceof(AbortSignal).optional(),
  }),
);

/** Lets through only the flows that the capabilities list, and only while the instance takes new work. */
export function guardAuthentication(
  port: AgentProviderAuthentication,
  rules: Rules,
  openings: Openings,
): AgentProviderAuthentication {
  const capability = rules.capabilities.authentication;
  if (port.kind === 'unsupported' || capability.kind === 'unsupported') return UNSUPPORTED;
  return {
    kind: 'supported',
    async *start(input) {
      const checked = parseStart(input);
      if (!capability.flows.includes(checked.flow)) {
        const message = `The flow "${checked.flow}" is not enabled. Use: ${capability.flows.join(', ')}.`;
        throw violation(rules, 'input_capability_mismatch', message);
      }
      checked.signal?.throwIfAborted();
      await openings.pendingCleanups.awaitAll(checked.signal);
      openings.assertRunning();
      yield* port.start(checked);
    },
    async cancel(input) {
      input.signal?.throwIfAborted();
      return port.cancel(input);
    },
  };
}

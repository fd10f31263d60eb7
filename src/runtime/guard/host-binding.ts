import * as z from 'zod';
import { agentErrorSchema } from '../../protocol/agent-error.js';
import { idSchema } from '../../protocol/ids.js';
import { parser } from '../../protocol/parse.js';
import { retryableCleanup } from '../../support/cleanup.js';
import { untilAborted, withSignal } from '../../support/deadline.js';
import { callback } from '../../support/options.js';
import type { AgentProviderHostBindingSupport } from '../contracts.js';
import { type AgentHostBinding, type AgentHostInvocation, type AgentHostToolResult, refusal } from '../host-binding.js';
import { type CountedBinding, limitCalls } from '../host-call-limit.js';
import { type Rules, violation } from './rules.js';
import { compileArgumentCheck } from './tool-arguments.js';

const MAX_TOOLS = 128;
const MAX_JSON_BYTES = 2 ** 20;

const fits = (value: unknown): boolean => Buffer.byteLength(JSON.stringify(value) ?? '') <= MAX_JSON_BYTES;

const parseBinding = parser(
  'host binding',
  z.object({
    bindingId: idSchema,
    tools: z
      .array(
        z.object({
          name: z.string().regex(/^[\w-]{1,64}$/, 'Expected at most 64 letters, digits, "_" or "-"'),
          description: z.string(),
          inputSchema: z.looseObject({ type: z.literal('object') }),
        }),
      )
      .max(MAX_TOOLS)
      .refine((tools) => new Set(tools.map(({ name }) => name)).size === tools.length, 'Two tools have one name')
      .refine(fits, 'The definitions take more than 1 MiB'),
    instructions: z.object({ placement: z.enum(['system', 'developer', 'tool_context']), text: z.string() }).optional(),
    invoke: callback(),
    release: callback(),
  }),
);

const resultSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('success'), value: z.unknown() }),
  z.object({ kind: z.literal('error'), error: agentErrorSchema }),
]);

/** No binding may serve two openings, even in two registries. */
const adopted = new WeakSet<AgentHostBinding>();

export interface AdoptedHostBinding {
  /** What the provider gets: it checks each call, and cannot release the original. */
  readonly facade: AgentHostBinding;
  release(): Promise<void>;
}

/** Takes over a host binding for one opening. If this throws, the binding is still the caller's. */
export function adoptHostBinding(
  binding: AgentHostBinding,
  support: AgentProviderHostBindingSupport,
  rules: Rules,
): AdoptedHostBinding {
  const { bindingId, tools, instructions } = parseBinding(binding);
  if (support.kind === 'unsupported') {
    throw violation(
      rules,
      'host_binding_unsupported',
      'This agent cannot be given host tools: it lacks the transport, or the driver has no sessionMcpBinding.',
    );
  }
  if (instructions && !support.instructionPlacements.includes(instructions.placement)) {
    const message = `Instructions cannot be placed as "${instructions.placement}". Use: ${support.instructionPlacements.join(', ')}.`;
    throw violation(rules, 'host_binding_unsupported', message);
  }
  if (adopted.has(binding)) throw violation(rules, 'host_binding_reused', 'Each opening needs a fresh host binding.');
  const checks = new Map(tools.map((tool) => [tool.name, compileArgumentCheck(tool)]));
  adopted.add(binding);

  const invokeWithinLimit = limitCalls(binding, 'host_tool_busy');
  const calls = new Set<AbortController>();
  let released = false;

  async function invoke(invocation: AgentHostInvocation): Promise<AgentHostToolResult> {
    if (released) return refusal('host_binding_released', 'The session has closed.');
    const check = checks.get(invocation.toolName);
    if (!check) return refusal('host_tool_unknown', 'No tool has that name.');
    const json = JSON.stringify(invocation.arguments ?? null);
    const problem = Buffer.byteLength(json) > MAX_JSON_BYTES ? 'The arguments take more than 1 MiB.' : check(json);
    if (problem) return refusal('host_tool_invalid_arguments', problem);

    const call = new AbortController();
    calls.add(call);
    try {
      return await withSignal({ signals: [invocation.signal, call.signal] }, (signal) =>
        untilAborted(
          callHost({ ...invocation, signal }).finally(() => calls.delete(call)),
          signal,
        ),
      );
    } catch {
      if (invocation.signal?.aborted) return refusal('host_tool_canceled', 'The call was canceled.');
      if (call.signal.aborted) return refusal('host_binding_released', 'The session has closed.');
      // What the host threw may hold its secrets, and this result goes to the model.
      return refusal('host_tool_failed', 'The tool failed.');
    }
  }

  async function callHost(invocation: AgentHostInvocation): Promise<AgentHostToolResult> {
    const result = resultSchema.parse(await invokeWithinLimit(invocation));
    return fits(result) ? result : refusal('host_tool_result_too_large', 'The result takes more than 1 MiB.');
  }

  const facade = Object.freeze<CountedBinding>({
    countsCalls: true,
    bindingId,
    tools,
    instructions,
    invoke: async (invocation) =>
      invocation.signal?.aborted ? refusal('host_tool_canceled', 'The call was canceled.') : invoke(invocation),
    release: () => Promise.reject(violation(rules, 'invalid_session', 'Only the runtime releases a host binding.')),
  });
  return {
    facade,
    release: retryableCleanup(() => {
      released = true;
      for (const call of calls) call.abort();
      return binding.release();
    }),
  };
}

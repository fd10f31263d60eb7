import { type AgentHostBinding, refusal } from './host-binding.js';

const MAX_CONCURRENT_CALLS = 16;

type Invoke = AgentHostBinding['invoke'];

/** A binding that the runtime has wrapped says that its calls are counted already. */
export type CountedBinding = AgentHostBinding & { readonly countsCalls?: true };

/** Caps how many calls of a binding run at once. A call that ignores its signal counts until it really ends. */
export function limitCalls(binding: CountedBinding, busyCode: 'host_tool_busy' | 'too_many_calls'): Invoke {
  if (binding.countsCalls) return binding.invoke;
  let running = 0;
  return async (invocation) => {
    if (running >= MAX_CONCURRENT_CALLS) {
      return refusal(busyCode, `${MAX_CONCURRENT_CALLS} calls are in progress. Try again when one has ended.`);
    }
    running++;
    try {
      return await binding.invoke(invocation);
    } finally {
      running--;
    }
  };
}

import { type AgentHostBinding, refusal } from './host-binding.js';

const MAX_CONCURRENT_CALLS = 16;

type Invoke = AgentHostBinding['invoke'];

/** The bindings that the runtime has wrapped. Their calls are counted already. */
export const limitedBindings = new WeakSet<AgentHostBinding>();

/** Caps how many calls of a binding run at once. A call that ignores its signal counts until it really ends. */
export function limitCalls(binding: AgentHostBinding, busyCode: 'host_tool_busy' | 'too_many_calls'): Invoke {
  if (limitedBindings.has(binding)) return binding.invoke;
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

import { actionOf } from './parse-script.js';
import type { Actions, Step } from './types.js';

/** Plays a function or a list of steps. Steps go on after a cancel, so that a script can say what follows it. */
export async function play<Call extends Actions>(
  script: readonly Step[] | ((call: Call) => unknown),
  call: Call,
): Promise<unknown> {
  if (typeof script === 'function') return script(call);
  for (const step of script) await playStep(step, call);
  return undefined;
}

async function playStep(step: Step, call: Actions): Promise<unknown> {
  if ('ask' in step) {
    const decision = await call.ask(step.ask);
    return decision === 'canceled' ? undefined : play(step[decision] ?? [], call);
  }
  // A list of steps cannot handle an error response, so it is ignored here. Tests can find it in `received`.
  if ('request' in step) return Promise.allSettled([call.request(step.request, step.params)]);
  if ('form' in step) return Promise.allSettled([call.form(step.form)]);
  if ('notify' in step) return call.notify(step.notify, step.params);
  const action = actionOf(step);
  if (!action) throw new TypeError(`Unknown step ${JSON.stringify(step)}.`);
  return Reflect.apply(call[action], call, [Reflect.get(step, action)]);
}

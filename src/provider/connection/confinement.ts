import { createEventOutput } from '../../protocol/events.js';
import type { Sandbox } from '../../sandbox/sandbox.js';
import type { Pull } from '../turn/event-queue.js';
import type { AcpConnectionLease } from './lease.js';

/** What a session needs of the sandbox in which its agent runs. It has no `check` if the host runs that itself. */
export type Confinement = Pick<Sandbox, 'warnings' | 'forward' | 'locate' | 'copy'> & Partial<Pick<Sandbox, 'check'>>;

/** Only this package's launcher makes such a lease. */
export type ConfinedLease = AcpConnectionLease & { readonly confinement?: Confinement };

/** Holds a turn's ending back until the sandbox has been checked, so that its warnings come first. */
export function withSandboxCheck(pull: () => Promise<Pull>, confinement: Confinement | undefined): () => Promise<Pull> {
  if (!confinement?.check) return pull;
  const held: Pull[] = [];
  return async () => {
    const waiting = held.shift();
    if (waiting) return waiting;
    const pulled = await pull();
    const ending = pulled.value?.event;
    if (ending?.type !== 'turn.completed') return pulled;
    await confinement.check?.();
    confinement.warnings.flush((code, message) =>
      held.push({ done: false, value: createEventOutput(ending, 'runtime.warning', { code, message }) }),
    );
    held.push({ done: false, value: createEventOutput(ending, ending.type, ending.payload) });
    return held.shift() ?? pulled;
  };
}

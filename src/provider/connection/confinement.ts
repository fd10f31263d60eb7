import type { Sandbox } from '../../sandbox/sandbox.js';
import type { AcpConnectionLease } from './lease.js';

/** What a session needs of the sandbox in which its agent runs. */
export type Confinement = Pick<Sandbox, 'warnings' | 'forward' | 'locate' | 'check'>;

/** Kept beside the lease, whose own shape is public. */
export const confinements = new WeakMap<AcpConnectionLease, Confinement>();

import * as z from 'zod';
import { parseOptions } from '../support/options.js';
import type { SnapshotOptions, WorkspaceSnapshot } from '../workspace/copy/options.js';
import { agentOptionsSchema, copyingShape } from './options.js';

/** Copies a folder as it is now, so that several sessions can start from that with `isolate: { from }`. */
export async function snapshotWorkspace(options: SnapshotOptions = {}): Promise<WorkspaceSnapshot> {
  const schema = agentOptionsSchema
    .pick({ cwd: true, env: true, signal: true })
    .extend({ ...copyingShape, sandbox: z.boolean().optional() });
  parseOptions(schema, options, 'snapshotWorkspace options');
  return (await import('./plan/isolation.js')).takeSnapshot(options);
}

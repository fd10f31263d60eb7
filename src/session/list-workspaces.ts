import { parseOptions } from '../support/options.js';
import type { KeptWorkspace, ListWorkspacesOptions } from '../workspace/copy/options.js';
import { agentOptionsSchema } from './options.js';

/** Lists the private copies that were kept or are in use, the newest first. */
export async function listWorkspaces(options: ListWorkspacesOptions = {}): Promise<KeptWorkspace[]> {
  parseOptions(agentOptionsSchema.pick({ cwd: true, env: true }), options, 'listWorkspaces options');
  return (await import('../workspace/copy/kept-copies.js')).listKeptCopies(options);
}

import { homedir } from 'node:os';
import { join } from 'node:path';
import { agentSettingsNames, type StartedAgent } from '../../agents/protected-names.js';
import type { Workspace } from '../../conversation/policy/workspace.js';
import { findWorkTree, listControlFiles, readGitFile } from '../../sandbox/files/git.js';
import { TOOL_SETTINGS } from '../../support/tool-settings.js';
import type { Placement } from '../placements/placement.js';

interface Worker extends StartedAgent {
  readonly placement: Placement;
  readonly additionalDirectories: readonly string[];
}

export function workspaceOf(agent: Worker, delegates: readonly Worker[] = []): Workspace {
  const { placement, additionalDirectories } = agent;
  return {
    cwd: placement.cwd,
    additionalDirectories,
    protectedNames: ['.git', ...TOOL_SETTINGS, ...agentSettingsNames([agent, ...delegates])],
    gitControlFiles,
    isRemote: !placement.carries.includes('local paths'),
  };
}

async function gitControlFiles(folder: string): Promise<string[]> {
  const workTree = findWorkTree(folder, ['/']);
  if (!workTree) return [];
  const { GIT_CONFIG_GLOBAL, XDG_CONFIG_HOME } = process.env;
  return listControlFiles((await readGitFile(workTree)) ?? join(workTree, '.git'), workTree, [
    GIT_CONFIG_GLOBAL || join(homedir(), '.gitconfig'),
    join(XDG_CONFIG_HOME || join(homedir(), '.config'), 'git/config'),
  ]);
}

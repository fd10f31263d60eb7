import { invalidOptions } from '../support/errors.js';
import { quote } from '../support/text.js';
import { listAt } from './fields.js';
import type { AgentDefinition, RouteLaunch } from './known-agent.js';
import {
  addingConfig,
  defaultModeKey,
  type OpenCodeProgram,
  parseConfigContent,
  readOpenCodeConfig,
} from './opencode-config.js';
import { allowingFolders } from './opencode-denials.js';

const needs = ['variables', 'generated files'] as const;

export function contextRoutes(
  program: OpenCodeProgram,
): Pick<AgentDefinition, 'instructions' | 'additionalDirectories'> {
  return {
    instructions: {
      needs,
      apply: (text, launch) => ({ env: withConfig(program, launch, launch.writeFile('instructions.md', text)) }),
    },
    additionalDirectories: { needs, apply: (folders, launch) => ({ env: withFolders(program, launch, folders) }) },
  };
}

/** OpenCode has no list of folders. So its model is told of them, and it is told not to ask before it enters one. */
function withFolders(
  program: OpenCodeProgram,
  launch: RouteLaunch,
  folders: readonly string[],
): Record<string, string> {
  const misread = folders.find((folder) => /[*?\\]|\{(env|file):/.test(folder));
  if (misread) throw invalidOptions(`This agent would read the folder ${quote(misread)} as a pattern. Rename it.`);

  const config = readOpenCodeConfig(program, launch);
  const modes = [defaultModeKey(program, config), 'plan'];
  const agent = Object.fromEntries(modes.map((mode) => [mode, { permission: allowingFolders(config, mode, folders) }]));
  const text = ['These folders are also part of the workspace:', ...folders.map((folder) => `- ${folder}`)];
  return withConfig(program, launch, launch.writeFile('directories.md', text.join('\n')), { agent });
}

/** OpenCode joins the `instructions` of all its configurations, so only those in the same variable need repeating. */
function withConfig(
  program: OpenCodeProgram,
  { env }: RouteLaunch,
  instructionsFile: string,
  more: object = {},
): Record<string, string> {
  const instructions = [...listAt(parseConfigContent(program, env), 'instructions'), instructionsFile];
  return addingConfig(program, env, { ...more, instructions });
}

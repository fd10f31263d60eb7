import { invalidOptions } from '../support/errors.js';
import { quote } from '../support/text.js';
import { listAt } from './fields.js';
import type { ContextRoute, RouteLaunch } from './known-agent.js';
import { mergeLast, parseConfigContent, readOpenCodeConfig } from './opencode-config.js';
import { allowingFolders } from './opencode-denials.js';

const needs = ['variables', 'generated files'] as const;

export const openCodeInstructions: ContextRoute<string> = {
  needs,
  apply: (text, launch) => ({ env: withConfig(launch, launch.writeFile('instructions.md', text)) }),
};

/** OpenCode has no list of folders. So its model is told of them, and it is told not to ask before it enters one. */
export const openCodeDirectories: ContextRoute<readonly string[]> = {
  needs,
  apply(folders, launch) {
    const misread = folders.find((folder) => /[*?\\]|\{(env|file):/.test(folder));
    if (misread) throw invalidOptions(`OpenCode would read the folder ${quote(misread)} as a pattern. Rename it.`);

    const { env, cwd } = launch;
    const config = readOpenCodeConfig(env, cwd, parseConfigContent(env));
    const agent = Object.fromEntries(
      ['build', 'plan'].map((mode) => [mode, { permission: allowingFolders(config, mode, folders) }]),
    );
    const text = ['These folders are also part of the workspace:', ...folders.map((folder) => `- ${folder}`)];
    return { env: withConfig(launch, launch.writeFile('directories.md', text.join('\n')), { agent }) };
  },
};

/** OpenCode joins the `instructions` of all its configurations, so only those in the same variable need repeating. */
function withConfig({ env }: RouteLaunch, instructionsFile: string, more: object = {}): Record<string, string> {
  const content = parseConfigContent(env);
  const instructions = [...listAt(content, 'instructions'), instructionsFile];
  return { OPENCODE_CONFIG_CONTENT: JSON.stringify(mergeLast(content, { ...more, instructions })) };
}

import type { Command } from 'commander';
import type { OpenSessionOptions } from '../session/index.js';
import { collect } from './flag-values.js';
import { badFile, readText } from './input/files.js';

/** The session has the real limit. This one only keeps a wrong file from being read whole. */
const MAX_FILE_BYTES = 2 ** 20;

export interface ContextFlags {
  readonly instructions?: readonly string[];
  readonly instructionsFile?: readonly string[];
  readonly addDir?: readonly string[];
  readonly allowCommand?: readonly string[];
  readonly attach?: readonly string[];
}

export function addContextFlags(command: Command): Command {
  return command
    .option('--instructions <text>', "add this to the agent's system prompt; repeatable", collect)
    .option('--instructions-file <file>', 'the same, from a file; repeatable', collect)
    .option('--attach <file>', 'send a file, from --cwd, with the first prompt; repeatable', collect)
    .option('--add-dir <folder>', 'one more folder of the workspace, from --cwd; repeatable', collect)
    .option('--allow-command <line>', 'approve exactly this command, whatever the policy; repeatable', collect);
}

/** The instructions are the texts and then the files, with a blank line between them. */
export async function readContext(
  flags: ContextFlags,
): Promise<Pick<OpenSessionOptions, 'instructions' | 'additionalDirectories' | 'allowCommands'>> {
  const texts = [...(flags.instructions ?? [])];
  for (const path of flags.instructionsFile ?? []) {
    const file = { path, role: 'instructions', maxBytes: MAX_FILE_BYTES };
    const text = (await readText(file)).trim();
    if (text === '') throw badFile(file, 'it is empty');
    texts.push(text);
  }
  return {
    instructions: texts.length > 0 ? texts.join('\n\n') : undefined,
    additionalDirectories: flags.addDir,
    allowCommands: flags.allowCommand,
  };
}

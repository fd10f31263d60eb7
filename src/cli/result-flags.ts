import type { Command } from 'commander';
import type { PromptOptions, TurnResult } from '../session/index.js';
import { escapeControls } from '../support/text.js';
import { preparePatchFile, type SavePatch } from './patch-file.js';
import { screen } from './view/screen.js';
import { briefLine, warning } from './view/style.js';
import type { Format } from './view/turn-view.js';

/** These warn that a flag was not honoured in full, so even the quiet format shows them. */
const FLAG_WARNINGS = ['budget_unmeasured', 'patch_may_not_apply', 'patch_omitted', 'changes_incomplete'];

export interface ResultFlags {
  readonly outputSchema?: string;
  readonly patch?: string;
}

/** What a run is to hand over besides the agent's words. */
export interface WantedResults {
  readonly options: Pick<PromptOptions, 'output' | 'trackChanges'>;
  readonly savePatch: SavePatch | undefined;
}

export function addResultFlags(command: Command): Command {
  return command
    .option('--output-schema <file>', 'ask for JSON that fits this JSON Schema, and print only that on stdout')
    .option('--patch <file>', 'write what changed on disk to this file, for git apply');
}

export async function readResultFlags({ outputSchema, patch }: ResultFlags): Promise<WantedResults> {
  const output =
    outputSchema === undefined
      ? undefined
      : await (await import('./input/output-schema.js')).readOutputSchema(outputSchema);
  const savePatch = patch === undefined ? undefined : await preparePatchFile(patch);
  return { options: { output, trackChanges: savePatch && true }, savePatch };
}

/** The JSON format has all of this in its last line. */
export function showResults(result: Omit<TurnResult, 'outcome'> & { readonly output?: unknown }, format: Format): void {
  if (format === 'json') return;
  for (const { code, message } of result.warnings)
    if (format === 'quiet' && FLAG_WARNINGS.includes(code)) screen.note(warning(message));
  for (const issue of result.outputIssues ?? []) screen.note(`The answer does not fit: ${briefLine(issue)}`);
  // The escapes are JSON's own, so a parser gets the same value back.
  if (result.output !== undefined) screen.print(`${escapeControls(JSON.stringify(result.output))}\n`);
}

import { parseArgs } from 'node:util';
import type { AvailableCommand, ContentBlock } from '@agentclientprotocol/sdk';
import { split } from 'shlex';
import { type Session, type WorkspaceDiff, WorkspaceError } from '../session/index.js';
import { CodedError, codeOf } from '../support/errors.js';
import { escapeControls, firstUnits } from '../support/text.js';
import type { SessionPlan } from './backend.js';
import { fenced } from './content.js';
import { isInCopy } from './editor-offer.js';
import { invalidParams } from './errors.js';

const MAX_PATCH_LENGTH = 256 * 1024;
const MAX_LISTED_FILES = 200;
const NO_RECORD = 'No changes are on record since the agent last started.';
const APPLY_HINT = '[--allow PATH] [--exclude PATH]';

const HISTORY_COMMANDS = [
  { name: 'diff', description: 'Show what really changed on disk' },
  { name: 'undo', description: "Take back the latest turn's changes" },
  { name: 'redo', description: 'Bring back what /undo took' },
];
export const APPLY = {
  name: 'apply',
  description: 'Merge the private copy into your folder',
  input: { hint: APPLY_HINT },
};

/** Changes on another machine cannot be tracked here, so there the names stay the agent's. */
export function ownCommandsOf(plan: SessionPlan): AvailableCommand[] {
  if (plan.isRemote) return [];
  return isInCopy(plan) ? [...HISTORY_COMMANDS, APPLY] : HISTORY_COMMANDS;
}

/** Some editors put their own context before the person's words, and some after. */
export function findOwnCommand(prompt: readonly ContentBlock[], own: readonly AvailableCommand[]): string | undefined {
  const texts = prompt.flatMap((block) => (block.type === 'text' ? block.text.trim() : []));
  const isOwn = (text = ''): boolean => own.some(({ name }) => name === /^\/(\S+)/.exec(text)?.[1]);
  return [texts[0], texts.at(-1)].find(isOwn);
}

/** Resolves to the answer, as Markdown. */
export async function runOwnCommand(line: string, { workspace }: Session): Promise<string> {
  const name = line.split(/\s/, 1)[0];
  if (name === '/apply') return apply(line, workspace);
  if (name !== line) throw invalidParams(`Type ${name} alone. Nothing was changed, or sent to the agent.`);
  if (name === '/diff') {
    const diff = await workspace.diff();
    if (diff.changes.length > 0) return showDiff(diff);
    return workspace.id ? 'The private copy has no changes to apply.' : NO_RECORD;
  }
  const result = await (name === '/undo' ? workspace.undo() : workspace.redo()).catch((error: unknown) => {
    throw codeOf(error) === 'nothing_to_undo'
      ? new CodedError('nothing_to_undo', 'There is nothing to undo. Only turns since the agent last started can be.')
      : error;
  });
  const warnings = result.warnings.map(({ message }) => message);
  return [listChanges(name === '/undo' ? 'Undone' : 'Redone', result), ...warnings].join('\n\n');
}

export function showDiff(diff: WorkspaceDiff): string {
  return `${listChanges('Changed on disk', diff)}\n\n${showPatch(diff)}`;
}

async function apply(line: string, workspace: Session['workspace']): Promise<string> {
  const selection = parseSelection(line);
  try {
    const { failedCheck } = await workspace.diff();
    const applied = listChanges('Applied to your folder', await workspace.apply(selection));
    return failedCheck
      ? `${applied}\n\nThe latest check of this work failed, with exit code ${failedCheck.exitCode}.`
      : applied;
  } catch (error) {
    if (error instanceof WorkspaceError && error.paths.length > 0) error.message += ` Here, type: /apply ${APPLY_HINT}`;
    throw error;
  }
}

function parseSelection(line: string): { allow?: string[]; exclude?: string[] } {
  const paths = { type: 'string', multiple: true } as const;
  try {
    return { ...parseArgs({ args: split(line).slice(1), options: { allow: paths, exclude: paths } }).values };
  } catch {
    throw invalidParams('Type /apply, with --allow PATH for a protected file, or --exclude PATH to leave one out.');
  }
}

/** The agent chose the names, so they are shown as code. */
function listChanges(heading: string, { changes }: Pick<WorkspaceDiff, 'changes'>): string {
  if (changes.length === 0) return `${heading}: nothing.`;
  const lines = changes
    .slice(0, MAX_LISTED_FILES)
    .map(({ changeKind, path }) => `${changeKind} ${escapeControls(path)}`);
  if (changes.length > lines.length) lines.push(`and ${changes.length - lines.length} more`);
  return `${heading}:\n\n${fenced(lines.join('\n'))}`;
}

function showPatch({ patch }: WorkspaceDiff): string {
  if (patch === undefined) return 'The patch is too large to show.';
  const shown = fenced(escapeControls(firstUnits(patch, MAX_PATCH_LENGTH), '\n\t'), 'diff');
  return patch.length > MAX_PATCH_LENGTH ? `${shown}\n\nThe rest of the patch is too large to show.` : shown;
}

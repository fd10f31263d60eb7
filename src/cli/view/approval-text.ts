import { resolve } from 'node:path';
import { readArguments } from '../../conversation/policy/named-paths.js';
import type { AgentContent, AgentToolCall } from '../../protocol/index.js';
import type { AgentApprovalRequest } from '../../session/index.js';
import { realLocation, unnormalizedJoin } from '../../support/paths.js';
import { againstDisk, type Diff, type Disk, diffLines, isPatchOf } from './diff.js';
import { paint, revealed } from './style.js';
import { fromWorkspace } from './workspace-paths.js';

/** The argument that names the edited file. Under any other name, such as `delete`, the same path says something new. */
const FILE_ARGUMENT = /^((file|absolute)_?)?path$/i;
/** OpenCode announces a call by its tool's name, before the command is known. */
const UNNAMED_COMMAND = '$ bash';

/**
 * Everything that the agent has said about an action, with each thing said once. `disk`
 * is absent for an agent on another machine, of whose files this disk says nothing.
 */
export async function describeAction(
  { title, description, toolCall, earlier = [], incomplete }: AgentApprovalRequest['subject'],
  disk: Disk | undefined,
): Promise<string> {
  const asker = toolCall?.subagentId === undefined ? [] : [paint('yellow', 'A sub-agent asks:')];
  const edits = toolCall?.toolKind === 'edit' ? diffsOf(toolCall) : [];
  const heading = edits.some(({ path }) => path === title) ? [] : [revealed(title)];
  const shown = [...asker, ...heading, ...(toolCall ? await describe(toolCall, title, disk) : [])];
  if (description) shown.push(paint('yellow', revealed(description)));
  const presentLength = shown.length;
  for (const state of earlier.toReversed()) {
    // Some agents stream a call's arguments as text, so an earlier text is often only the start of a later one.
    const texts = new Set(state.content.flatMap(describeContent));
    const isShown = (part: string): boolean =>
      (part === UNNAMED_COMMAND && Object(state.input).command === undefined) ||
      shown.some((later) => (texts.has(part) ? later.startsWith(part) : later === part));
    shown.push(...(await describe(state, title, disk, edits)).filter((part) => !isShown(part)));
  }
  if (shown.length > presentLength)
    shown.splice(presentLength, 0, paint('yellow', 'Earlier, the agent said of this call:'));
  if (incomplete)
    shown.push(paint('yellow', 'Part of what the agent said of this call was invalid or too long, and is not shown.'));
  return shown.join('\n');
}

export function revealedLine(text: string): string {
  return revealed(text).replaceAll('\n', '\\n');
}

function diffsOf({ content }: AgentToolCall): Diff[] {
  return content.filter((part) => part.type === 'diff');
}

/** `shownEdits` are the diffs that a later state of the call has shown. */
async function describe(
  toolCall: AgentToolCall,
  title: string,
  disk: Disk | undefined,
  shownEdits: readonly Diff[] = [],
): Promise<string[]> {
  const { commandSummary, content, locations, input, toolKind } = toolCall;
  const diffs: Diff[] = [];
  for (const diff of diffsOf(toolCall)) diffs.push(disk === undefined ? diff : await againstDisk(diff, disk));
  const edits = [...diffsOf(toolCall), ...shownEdits];
  const otherPaths = locations.filter(({ path }) => !edits.some((diff) => diff.path === path));
  const paths = [...otherPaths, ...diffs].map(({ path }) => path);
  return [
    ...(commandSummary && commandSummary !== title ? [`$ ${revealed(commandSummary)}`] : []),
    ...otherPaths.filter(({ path }) => path !== Object(input).cwd).map(({ path }) => revealedLine(fromWorkspace(path))),
    ...diffs.map((diff) => diffLines(diff, revealedLine).join('\n')),
    ...content.flatMap(describeContent),
    ...describeInput(edits.length > 0 && toolKind === 'edit' ? besideDiffs(input, edits) : input, commandSummary),
    ...(disk === undefined
      ? describeUnseen(diffs)
      : await describeLinks([...paths, ...readArguments(input).stated], disk)),
  ];
}

function describeContent(part: AgentContent): string[] {
  if (part.type === 'text') return [revealed(part.text)];
  if (part.type === 'resource') return [revealedLine(part.uri), ...(part.text ? [revealed(part.text)] : [])];
  return part.type === 'image' || part.type === 'audio' ? [paint('dim', `(${part.type}, which cannot be shown)`)] : [];
}

/** Agents give no old text for a file that they overwrite, so it looks like a new one. */
function describeUnseen(diffs: readonly Diff[]): string[] {
  return diffs
    .filter(({ oldText }) => oldText === null)
    .map(({ path }) => paint('yellow', `If ${revealedLine(path)} exists on the agent's machine, this replaces it.`));
}

/** Shows where symbolic links lead, since a link in the workspace can give any file a harmless name. */
async function describeLinks(paths: readonly string[], { cwd, onDisk }: Disk): Promise<string[]> {
  const lines: string[] = [];
  for (const path of new Set(paths)) {
    const location = await realLocation(unnormalizedJoin(cwd, path), onDisk).catch(() => undefined);
    if (location && location !== resolve(cwd, path))
      lines.push(paint('yellow', `${revealedLine(path)} leads to ${revealedLine(location)}`));
  }
  return lines;
}

/** Leaves out the arguments that repeat an edit's diffs. What remains, such as a rename, must still be shown. */
function besideDiffs(input: unknown, diffs: readonly Diff[]): unknown {
  const paths = new Set(diffs.map(({ path }) => path));
  const texts = new Set(diffs.flatMap((diff) => [diff.oldText, diff.newText, ...replacementIn(input, diff)]));
  const isEditText = (value: string): boolean => texts.has(value) || diffs.some((diff) => isPatchOf(diff, value));
  const isRepeat = (name: string, value: unknown): boolean =>
    typeof value === 'string' &&
    (FILE_ARGUMENT.test(name) ? paths.has(value) : isEditText(value) && !/path/i.test(name));
  const rest = JSON.stringify(input, (name, value) => (isRepeat(name, value) ? undefined : value));
  return rest && JSON.parse(rest);
}

/** The arguments that say which words replace which, if that gives exactly this diff. */
function replacementIn(input: unknown, { oldText, newText }: Diff): string[] {
  const { oldString: from, newString: to } = Object(input);
  const isSame = typeof from === 'string' && typeof to === 'string' && oldText?.replace(from, () => to) === newText;
  return isSame ? [from, to] : [];
}

/** Shows the tool's arguments, since they say what will be done. The title is only the agent's summary. */
function describeInput(input: unknown, shownCommand: string | undefined): string[] {
  if (input === undefined) return [];
  return Object.entries(typeof input === 'object' && input !== null ? input : { input })
    .filter(([name, value]) => !(name === 'command' && value === shownCommand))
    .map(
      ([name, value]) =>
        `${paint('dim', `${revealedLine(name)}:`)} ${revealed(typeof value === 'string' ? value : JSON.stringify(value))}`,
    );
}

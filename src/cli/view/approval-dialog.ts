import { isAbsolute } from 'node:path';
import type { AgentToolCall } from '../../protocol/index.js';
import type { AgentApprovalRequest, PermissionContext, PermissionDecision } from '../../session/index.js';
import { realLocation } from '../../support/paths.js';
import { asLabel, withDialog } from './dialog.js';
import { againstDisk, type Diff, diffLines } from './diff.js';
import { fitBesideGutter, paint, revealed, withGutter } from './style.js';

const LONG_REQUEST_LINES = 20;
const VERBS: Record<AgentToolCall['toolKind'], string> = {
  read: 'read',
  search: 'search',
  edit: 'edit',
  delete: 'delete',
  move: 'move',
  execute: 'run a command',
  fetch: 'use the network',
  switch_mode: 'change its mode',
  think: 'use a tool',
  other: 'use a tool',
};

/** Shows all of what the agent wants to do, and lets the person choose among the agent's own options. */
export async function askApproval(
  request: AgentApprovalRequest,
  context: PermissionContext,
): Promise<PermissionDecision> {
  if (await context.allowedBy('deny')) return 'allow';
  const { subject, options } = request;
  const choices = options.map((option) => ({
    value: option as PermissionDecision,
    // Our own word comes first, because the agent could label an approving option "No".
    label: `${option.decision === 'approved' ? 'Allow once' : 'Deny'}${labelIfTelling(option.label)}`,
  }));
  if (options.every(({ decision }) => decision === 'approved')) choices.push({ value: 'deny', label: 'Deny' });
  // A stray Enter must not approve.
  const initialValue = options.find(({ decision }) => decision === 'denied') ?? 'deny';

  const described = subject.toolCall ? await describe(subject.toolCall, subject.title) : [];
  const choice = await withDialog(context.signal, ({ clack, io, show }) => {
    const details = fitBesideGutter([revealed(subject.title), ...described].join('\n'));
    const lines = details.split('\n').length;
    show(
      `${paint('yellow', `${context.delegate ? `The delegate ${context.delegate}` : 'The agent'} asks to ${VERBS[subject.toolCall?.toolKind ?? 'other']}:`)}\n${withGutter(details)}`,
    );
    const message = lines > LONG_REQUEST_LINES ? `Allow all ${lines} lines above?` : 'Allow this?';
    return clack.select<PermissionDecision>({ ...io, message, options: choices as never, initialValue });
  });
  return choice === undefined || typeof choice === 'symbol' ? 'deny' : choice;
}

function labelIfTelling(label: string): string {
  return /^(allow|allow once|yes|deny|reject|no)$/i.test(label) ? '' : `: ${asLabel(revealedLine(label))}`;
}

function revealedLine(text: string): string {
  return revealed(text).replaceAll('\n', '\\n');
}

async function describe(
  { commandSummary, content, locations, input, toolKind }: AgentToolCall,
  title: string,
): Promise<string[]> {
  const diffs: Diff[] = [];
  for (const part of content) if (part.type === 'diff') diffs.push(await againstDisk(part));
  const otherPaths = locations.filter(({ path }) => !diffs.some((diff) => diff.path === path));
  return [
    ...(commandSummary && commandSummary !== title ? [`$ ${revealed(commandSummary)}`] : []),
    ...otherPaths.map(({ path }) => revealedLine(path)),
    ...diffs.flatMap((diff) => diffLines(diff, revealedLine)),
    ...content.flatMap((part) => (part.type === 'text' ? revealed(part.text) : [])),
    ...describeInput(diffs.length > 0 && toolKind === 'edit' ? besideDiffs(input, diffs) : input, commandSummary),
    ...(await describeLinks([...otherPaths, ...diffs].map(({ path }) => path))),
  ];
}

/** Shows where symbolic links lead, since a link in the workspace can give any file a harmless name. */
async function describeLinks(paths: readonly string[]): Promise<string[]> {
  const lines: string[] = [];
  for (const path of new Set(paths.filter(isAbsolute))) {
    const location = await realLocation(path).catch(() => path);
    if (location !== path) lines.push(paint('yellow', `${revealedLine(path)} leads to ${revealedLine(location)}`));
  }
  return lines;
}

/** Leaves out the arguments that repeat an edit's diffs. What remains, such as a rename, must still be shown. */
function besideDiffs(input: unknown, diffs: readonly Diff[]): unknown {
  const shown = new Set(diffs.flatMap(({ path, oldText, newText }) => [path, oldText, newText]));
  const isRepeat = (name: string, value: unknown): boolean =>
    typeof value === 'string' && (shown.has(value) || (value.includes('\n') && !/path/i.test(name)));
  const rest = JSON.stringify(input, (name, value) => (isRepeat(name, value) ? undefined : value));
  return rest && JSON.parse(rest);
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

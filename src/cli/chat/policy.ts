import type { PermissionPreset } from '../../session/index.js';
import type { CommandSession } from '../command-session.js';
import { usageError } from '../failures.js';
import { sandboxOf } from '../sandbox-flags.js';
import { POLICIES, permissionsOf, presetOf, type SessionFlags } from '../session-flags.js';
import { confirm } from '../view/dialog.js';
import { screen } from '../view/screen.js';
import { warning } from '../view/style.js';

export type PolicyFlags = Pick<SessionFlags, 'permissions' | 'ask'>;

export const POLICY_USAGE = `Type /permissions and one of: ${POLICIES.join(', ')}. Add --ask to a preset to decide the rest yourself.`;

const APPROVES: Record<PermissionPreset, string> = {
  deny: 'nothing',
  'read-only': 'reading and searching',
  edits: 'reading, searching and edits in the workspace',
  all: 'everything',
};

/** The policy as it is typed, and what it means. An owner tells only who has the last word. */
export function describePolicy(flags: SessionFlags, { owner }: Pick<CommandSession, 'owner'> = {}): string {
  const last = owner?.permissions ?? permissionsOf(flags);
  if (last !== 'ask') return `${last}: approves ${APPROVES[last]}${last === 'all' ? '' : ', and denies the rest'}`;
  if (owner) return 'asks you about whatever the background session was not started to approve';
  const preset = presetOf(flags);
  return preset ? `${preset} --ask: approves ${APPROVES[preset]}, and asks you about the rest` : 'ask: you decide';
}

export function parsePolicy(text: string): PolicyFlags {
  const [first, second, ...more] = text.split(/\s+/).map((word) => word.replace(/^--ask$/, 'ask'));
  const permissions = POLICIES.find((name) => name === first);
  if (!permissions || more.length > 0 || (second ?? 'ask') !== 'ask') throw usageError(POLICY_USAGE);
  return { permissions, ask: second !== undefined };
}

/** Whether the policy lets a sandboxed agent write to the workspace. */
export function mayWrite(permissions: PermissionPreset | 'ask'): boolean {
  return permissions !== 'deny' && permissions !== 'read-only';
}

/** An agent's asking rules and its sandbox are set at its start. They are the same whenever a person has the last word. */
export function needsRestart(from: SessionFlags, to: SessionFlags): boolean {
  return permissionsOf(from) !== permissionsOf(to);
}

/** Says what a restart would widen or lose, and asks if there is any such thing. Throws if it cannot be done. */
export async function agreeToRestart(
  from: SessionFlags,
  to: SessionFlags,
  { canResume, hasUndo }: { canResume: boolean; hasUndo: boolean },
): Promise<boolean> {
  const obstacle = canResume ? findObstacle(from) : 'it cannot resume a conversation';
  if (obstacle)
    throw usageError(`This change needs the agent restarted, but ${obstacle}. Start a new chat with --permissions.`);
  const [wrote, writes] = [mayWrite(permissionsOf(from)), mayWrite(permissionsOf(to))];
  const folders = from.addDir?.length ? 'the workspace and the added folders' : 'the workspace';
  const costs = [
    sandboxOf(from) &&
      writes &&
      !wrote &&
      `The sandbox keeps ${folders} read-only now. This lets the agent write there.`,
    hasUndo && 'The agent must be restarted. The files stay as they are, but /undo and /redo forget the turns so far.',
  ].filter((cost) => typeof cost === 'string');
  for (const cost of costs) screen.note(warning(cost));
  if (costs.length === 0 || (await confirm('Change the policy?'))) return true;
  screen.note('Nothing was changed.');
  return false;
}

function findObstacle({
  record,
  instructionsFile = [],
  mcpConfig = [],
  headerFile = '',
}: SessionFlags): string | undefined {
  if (record !== undefined) return 'a recording holds one run of it';
  const pipe = [...instructionsFile, ...mcpConfig, headerFile].find((file) => /^(-$|\/dev\/|\/proc\/)/.test(file));
  return pipe && `${pipe} can be read only once`;
}

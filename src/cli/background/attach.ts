import type { AgentLog } from '../agent-log.js';
import type { CommandSession } from '../command-session.js';
import { CommandError, EXIT } from '../failures.js';
import { findOwner } from '../session-files.js';
import type { SessionFlags } from '../session-flags.js';
import type { askApproval } from '../view/approval-dialog.js';
import { screen } from '../view/screen.js';
import { warning } from '../view/style.js';
import type { Format } from '../view/turn-view.js';
import { showPathsFrom } from '../view/workspace-paths.js';
import { Asides } from './asides.js';
import { OwnerLink } from './owner-link.js';
import { RemoteSession } from './remote-session.js';
import { assertAgreesWithOwner } from './settings.js';
import { startOwner } from './start-owner.js';

export interface Attachment {
  readonly name: string;
  readonly file: string;
  readonly flags: SessionFlags;
  readonly log: AgentLog;
  readonly format: Format;
  readonly approve: typeof askApproval | undefined;
  readonly showsAll: boolean;
}

/** Uses the session through its owner, which is started if there is none. Returns false if it went before it could be used. */
export async function attach(
  attachment: Attachment,
  use: (session: CommandSession) => Promise<void>,
): Promise<boolean> {
  const { name, file, flags, log, format, showsAll } = attachment;
  const asides = new Asides(log, format, flags.verbose);
  const starts = flags.background && !findOwner(file);
  if (starts) await startOwner(name, flags, format, asides);
  const owner = findOwner(file);
  const link = owner && (await OwnerLink.connect(owner, name));
  const missed = (): false => {
    if (!starts) return false;
    throw new CommandError('owner_lost', 'The background session ended as it started. Nothing was sent.', EXIT.failed);
  };
  if (!link) return missed();
  const session = new RemoteSession({ ...attachment, link, asides });
  try {
    if (!starts) assertAgreesWithOwner(flags, link.greeting);
    // These come with the first turn, which this command will not see.
    if (starts && !showsAll) for (const { message } of link.greeting.warnings) screen.note(warning(message));
    showPathsFrom(session);
    if (!(await session.attach())) return missed();
    await use(session);
  } finally {
    session.release();
  }
  if (session.hasMissedOutput && !showsAll)
    throw new CommandError(
      'output_failed',
      `The output is incomplete, because it was not read in time. For the turn's outcome: acp-host sessions log ${name}`,
      EXIT.failed,
    );
  return true;
}

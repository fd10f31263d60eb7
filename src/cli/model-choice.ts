import type { Session } from '../session/index.js';
import { codeOf, messageOf } from '../support/errors.js';
import { quote } from '../support/text.js';
import { FLAG } from './defaults/resolve.js';
import type { NamedSession } from './named-sessions.js';
import { screen } from './view/screen.js';
import { warning } from './view/style.js';

interface ModelFlags {
  readonly model?: string;
  readonly modelFrom?: string;
  readonly config?: Readonly<Record<string, string>>;
}

/** A model that nobody typed may be meant for another agent. If this one lacks it, the agent's own is used, with a warning. */
export async function openWithModel(
  flags: ModelFlags,
  named: NamedSession | undefined,
  open: (model: string | undefined) => Promise<Session>,
): Promise<{ opened: Session; model: string | undefined }> {
  const isRemembered = named?.model !== undefined && flags.modelFrom !== FLAG && flags.config?.model === undefined;
  const [model, source] = isRemembered ? [named.model, `the session ${named.name}`] : [flags.model, flags.modelFrom];
  try {
    return { opened: await open(model), model };
  } catch (error) {
    const isUnknown = codeOf(error) === 'setting_unknown' || codeOf(error) === 'setting_value_unknown';
    if (!isUnknown || model === undefined || source === FLAG) throw error;
    // If another setting was the cause, this fails in the same way.
    const opened = await open(undefined);
    screen.note(warning(`The agent keeps its own model, not ${quote(model)} from ${source}. ${messageOf(error)}`));
    return { opened, model: undefined };
  }
}

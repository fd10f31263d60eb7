import { findSetting } from '../conversation/match-setting.js';
import type { Session } from '../session/index.js';
import { codeOf, messageOf } from '../support/errors.js';
import { quote } from '../support/text.js';
import { FLAG } from './defaults/resolve.js';
import type { NamedSession } from './named-sessions.js';
import { screen } from './view/screen.js';
import { warning } from './view/style.js';

interface Choices {
  readonly model?: string;
  readonly config?: Readonly<Record<string, string>>;
}

interface ModelFlags extends Choices {
  readonly modelFrom?: string;
}

/** A model that nobody typed may be meant for another agent. If this one lacks it, the agent's own is used, with a warning. */
export async function openWithModel(
  flags: ModelFlags,
  named: NamedSession | undefined,
  open: (choices: Choices) => Promise<Session>,
): Promise<{ opened: Session; model: string | undefined }> {
  const isRemembered = named?.model !== undefined && flags.modelFrom !== FLAG;
  const given = flags.model ?? flags.config?.model;
  const [model, source] = isRemembered ? [named.model, `the session ${named.name}`] : [given, flags.modelFrom];
  try {
    return {
      opened: await open(model === given ? { model: flags.model, config: flags.config } : withModel(flags, model)),
      model,
    };
  } catch (error) {
    const isUnknown = codeOf(error) === 'setting_unknown' || codeOf(error) === 'setting_value_unknown';
    if (!isUnknown || model === undefined || source === FLAG) throw error;
    // If another setting was the cause, this fails in the same way.
    const opened = await open(withModel(flags, undefined));
    screen.note(warning(`The agent keeps its own model, not ${quote(model)} from ${source}. ${messageOf(error)}`));
    return { opened, model: undefined };
  }
}

/** A model among the settings keeps its place there, since the setting before it may choose the provider. */
function withModel({ config = {} }: Choices, model: string | undefined): Choices {
  const { model: listed, ...others } = config;
  return listed !== undefined && model !== undefined ? { config: { ...config, model } } : { model, config: others };
}

/** The same session, which also tells of each model that `configure` chooses, under any name for that setting. */
export function onModelChange(session: Session, listener: (model: string) => Promise<void>): Session {
  const configure: Session['configure'] = async (choices) => {
    await session.configure(choices);
    const settings = await session.listSettings();
    const setting = findSetting(settings, 'model');
    const [, listed] =
      Object.entries(choices.config ?? {}).find(([name]) => findSetting(settings, name) === setting) ?? [];
    const model = choices.model ?? (setting && listed);
    if (typeof model === 'string') await listener(model);
  };
  return Object.create(session, { configure: { value: configure } });
}

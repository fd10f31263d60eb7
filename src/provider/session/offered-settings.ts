import { isOfferable, MAX_SETTINGS, type Setting } from './settings.js';

/** An agent's settings, by the way in which each came. */
export interface ReportedSettings {
  options?: readonly Setting[];
  mode?: Setting;
  /** Those outside the standard. */
  extras: readonly Setting[];
}

/** Puts the reported settings into one list, or returns nothing if the agent has not said what it has. */
export function combineSettings(
  { options, mode, extras }: ReportedSettings,
  tolerant: boolean,
): readonly Setting[] | undefined {
  if (!options && !mode && extras.length === 0) return undefined;
  // By the standard, modes stand in only for an agent that has no config options.
  const others = mode && (tolerant || !options) ? [mode, ...extras] : extras;
  const all = [...(options ?? [])];
  for (const other of others) {
    if (!all.some((setting) => setting.id === other.id || (tolerant && covers(setting, other)))) all.push(other);
  }
  return tolerant ? all.map(withUsableChoices) : all;
}

/** The settings that can be told apart and shown. */
export function offerable(settings: readonly Setting[]): Setting[] {
  return settings
    .slice(0, MAX_SETTINGS)
    .filter((setting, _, all) => isOfferable(setting) && all.filter(({ id }) => id === setting.id).length === 1);
}

function covers(setting: Setting, other: Setting): boolean {
  const valuesOf = ({ options }: Setting): string => JSON.stringify(options.map(({ value }) => value));
  return (Boolean(other.category) && setting.category === other.category) || valuesOf(setting) === valuesOf(other);
}

/** A repeated or unnamed value would otherwise cost the whole setting. */
function withUsableChoices(setting: Setting): Setting {
  if (isOfferable(setting)) return setting;
  const byValue = new Map(setting.options.map((choice) => [choice.value, choice]));
  const options = [...byValue.values()].map((choice) =>
    choice.name.trim() ? choice : { ...choice, name: choice.value.trim() || '(none)' },
  );
  return { ...setting, name: setting.name.trim() || setting.id, options };
}

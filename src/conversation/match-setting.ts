import type { AgentConfigurationField, AgentConfigurationValue } from '../protocol/configuration.js';
import { quote } from '../support/text.js';
import { AcpHostError } from './errors.js';

const MAX_LISTED_CHOICES = 50;

export interface SettingMatch {
  readonly field: AgentConfigurationField;
  /** The agent's own name for the value. */
  readonly value: string | boolean;
  readonly selection: AgentConfigurationValue;
}

/** Finds a setting by its name, label or category, and its value by name or label. An error lists the choices. */
export function matchSetting(
  fields: readonly AgentConfigurationField[],
  name: string,
  wanted: string | boolean,
): SettingMatch {
  const field = findSetting(fields, name);
  if (!field)
    throw new AcpHostError('setting_unknown', `The agent has no setting ${quote(name)}. It has: ${listNames(fields)}.`);

  const text = String(wanted);
  if (field.fieldKind === 'boolean' && (text === 'true' || text === 'false')) {
    const value = text === 'true';
    return { field, value, selection: { fieldKind: 'boolean', value } };
  }
  const options = field.fieldKind === 'boolean' ? undefined : field.options;
  const option = options && findNamed(options, text);
  if (option)
    return { field, value: option.name, selection: { fieldKind: 'single_select', optionId: option.optionId } };
  const choices = options ? listNames(options) : 'true or false';
  throw new AcpHostError(
    'setting_value_unknown',
    `The setting ${quote(field.name)} has no value ${quote(text)}. It takes: ${choices}.`,
  );
}

export function findSetting<Setting extends { name: string; label: string; category?: string }>(
  settings: readonly Setting[],
  name: string,
): Setting | undefined {
  return findNamed(settings, name) ?? only(settings.filter(({ category }) => category === name));
}

export function currentValueOf(field: AgentConfigurationField): string | boolean | null {
  if (field.fieldKind === 'boolean') return field.currentValue;
  return field.options.find(({ optionId }) => optionId === field.currentValue)?.name ?? null;
}

function findNamed<Entry extends { name: string; label: string }>(
  entries: readonly Entry[],
  name: string,
): Entry | undefined {
  return (
    entries.find((entry) => entry.name === name) ??
    only(entries.filter(({ label }) => label.toLowerCase() === name.toLowerCase()))
  );
}

function only<Entry>(entries: readonly Entry[]): Entry | undefined {
  return entries.length === 1 ? entries[0] : undefined;
}

function listNames(entries: readonly { name: string }[]): string {
  const listed = entries.slice(0, MAX_LISTED_CHOICES).map(({ name }) => quote(name));
  const more = entries.length - listed.length;
  return `${listed.join(', ') || 'none'}${more > 0 ? ` and ${more} more` : ''}`;
}

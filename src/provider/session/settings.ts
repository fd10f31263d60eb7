import type { SessionConfigOption, SessionModeState } from '@agentclientprotocol/sdk';
import type { AgentConfigurationField } from '../../protocol/configuration.js';
import type { AcpDialectSetting } from '../dialect.js';
import { opaqueId } from './opaque-id.js';

export const MAX_SETTINGS = 100;

interface Choice {
  readonly value: string;
  readonly name: string;
  readonly description?: string | null;
}

/** One setting in the agent's terms, whichever of ACP's three ways it came by. */
export interface Setting {
  readonly id: string;
  readonly name: string;
  readonly description?: string | null;
  readonly category?: string | null;
  readonly currentValue: string | boolean;
  readonly options: readonly Choice[];
  readonly method: string;
  readonly parameter: string;
}

export const SET_CONFIG_OPTION = 'session/set_config_option';

export function fromConfigOption(option: SessionConfigOption): Setting {
  const { id, name, description, category, currentValue } = option;
  const options = (option.type === 'select' ? option.options : []).flatMap((entry): Choice[] =>
    'value' in entry && typeof entry.value === 'string'
      ? [entry]
      : (entry as Extract<typeof entry, { group: string }>).options.map((choice) => ({
          ...choice,
          name: `${entry.name}: ${choice.name}`,
        })),
  );
  return { id, name, description, category, currentValue, options, method: SET_CONFIG_OPTION, parameter: 'value' };
}

export function fromModes({ currentModeId, availableModes }: SessionModeState): AcpDialectSetting {
  const options = availableModes.map(({ id, name, description }) => ({
    value: id,
    name,
    description: description ?? undefined,
  }));
  return {
    id: 'mode',
    name: 'Mode',
    category: 'mode',
    currentValue: currentModeId,
    options,
    method: 'session/set_mode',
    parameter: 'modeId',
  };
}

/** A setting can be offered if it and each of its values can be told apart and shown. */
export function isOfferable({ id, name, options }: Setting): boolean {
  const values = new Set(options.map(({ value }) => value));
  return (
    id !== '' &&
    name.trim() !== '' &&
    values.size === options.length &&
    options.every((choice) => choice.name.trim() !== '')
  );
}

export const keyOf = (setting: Setting): string => opaqueId('setting', setting.id);
export const optionIdOf = (setting: Setting, value: string): string => opaqueId('option', setting.id, value);

export function toField(setting: Setting): AgentConfigurationField {
  const { id, name, category, currentValue } = setting;
  const base = {
    key: keyOf(setting),
    revision: 1,
    name: id,
    label: name,
    ...described(setting),
    ...(category && { category }),
    scope: 'session',
    applicationTiming: 'immediate',
    mutable: true,
  } as const;
  if (typeof currentValue === 'boolean') return { ...base, fieldKind: 'boolean', currentValue };
  const options = setting.options.map((choice) => ({
    optionId: optionIdOf(setting, choice.value),
    name: choice.value,
    label: choice.name,
    ...described(choice),
  }));
  return {
    ...base,
    fieldKind: 'single_select',
    options,
    currentValue: options.find((option) => option.name === currentValue)?.optionId ?? null,
  };
}

function described({ description }: { readonly description?: string | null }): { description?: string } {
  return description?.trim() ? { description } : {};
}

import type { LoadSessionResponse, SessionConfigOption } from '@agentclientprotocol/sdk';
import type { SessionSetting } from '../session/index.js';

/** The settings in both of ACP's forms, since an editor may know only modes. */
export function describeSettings(settings: readonly SessionSetting[], takesBooleans: boolean): LoadSessionResponse {
  if (settings.length === 0) return {};
  const mode = modeAmong(settings);
  return {
    configOptions: settings.map((setting) => toConfigOption(setting, takesBooleans)),
    modes: mode && {
      currentModeId: String(mode.value ?? ''),
      availableModes: mode.choices.map(({ name, label, description }) => ({ id: name, name: label, description })),
    },
  };
}

export function modeAmong(settings: readonly SessionSetting[]): SessionSetting | undefined {
  return settings.find(({ name, category, value }) => (category ?? name) === 'mode' && typeof value !== 'boolean');
}

function toConfigOption(setting: SessionSetting, takesBooleans: boolean): SessionConfigOption {
  const { name: id, label: name, description, category, value, choices } = setting;
  const named = { id, name, description, category };
  if (typeof value === 'boolean' && takesBooleans) return { ...named, type: 'boolean', currentValue: value };
  const options =
    typeof value === 'boolean'
      ? [
          { value: 'true', name: 'On' },
          { value: 'false', name: 'Off' },
        ]
      : choices.map((choice) => ({ value: choice.name, name: choice.label, description: choice.description }));
  return { ...named, type: 'select', currentValue: String(value ?? ''), options };
}

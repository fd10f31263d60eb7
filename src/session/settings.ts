import * as z from 'zod';
import type { AskingSetting } from '../agents/known-agent.js';
import type {
  AgentConfigurationCatalog,
  AgentConfigurationField,
  AgentConfigurationValue,
} from '../protocol/configuration.js';
import type { AgentProviderConfiguration } from '../runtime/session-contracts.js';
import { codeOf } from '../support/errors.js';
import { quote } from '../support/text.js';
import { AcpHostError } from './errors.js';

const MAX_LISTED_CHOICES = 50;

/** Settings in the agent's own words. A name or a value that it does not offer is an error that lists the choices. */
export interface SettingChoices {
  readonly model?: string;
  /** Such as `{ mode: 'plan' }`. Applied in order, after `model`. */
  readonly config?: Readonly<Record<string, string | boolean>>;
}

/** One of the agent's settings, by the names that `config` takes. */
export interface SessionSetting {
  readonly name: string;
  readonly label: string;
  /** Null if the agent is on a value that it does not offer. */
  readonly value: string | boolean | null;
  /** Empty for a boolean. */
  readonly choices: readonly { readonly name: string; readonly label: string }[];
}

export const settingChoicesShape = {
  model: z.string().optional(),
  config: z.record(z.string(), z.union([z.string(), z.boolean()], 'Expected text or a boolean')).optional(),
};

interface Wish {
  readonly field: AgentConfigurationField;
  readonly value: string | boolean;
  readonly selection: AgentConfigurationValue;
}

/** Changes a session's settings by name, and keeps the agent in its asking mode. */
export class Settings {
  readonly #port: Extract<AgentProviderConfiguration, { kind: 'selectable' }>;
  readonly #asking: readonly AskingSetting[];

  constructor(port: AgentProviderConfiguration, asking: readonly AskingSetting[]) {
    // Every session of this layer comes from a selectable driver.
    this.#port = port as Extract<AgentProviderConfiguration, { kind: 'selectable' }>;
    this.#asking = asking;
  }

  async list(): Promise<SessionSetting[]> {
    return (await this.#catalog()).fields.map((field) => ({
      name: field.name,
      label: field.label,
      value: currentValueOf(field),
      choices: field.fieldKind === 'boolean' ? [] : field.options.map(({ name, label }) => ({ name, label })),
    }));
  }

  async apply({ model, config = {} }: SettingChoices, signal?: AbortSignal): Promise<void> {
    const wishes = [...(model === undefined ? [] : [['model', model] as const]), ...Object.entries(config)];
    for (const [name, value] of wishes) await this.#select(name, value, signal);
    await this.restoreAskingMode(signal);

    // One setting can reset another.
    const { fields } = await this.#catalog();
    for (const [name, wanted] of wishes) {
      const { field, value } = resolveWish(fields, name, wanted);
      if (currentValueOf(field) === value) continue;
      const message = `${quote(name)} did not stay ${quote(String(wanted))}: another setting changed it. Reorder them, or drop one.`;
      throw new AcpHostError('setting_not_kept', message);
    }
  }

  /** Returns whether the agent had left it. */
  async restoreAskingMode(signal?: AbortSignal): Promise<boolean> {
    let left = false;
    for (const { id, value, safeValues } of this.#asking) {
      const field = (await this.#catalog()).fields.find(({ name }) => name === id);
      if (field?.fieldKind !== 'single_select' || !field.options.some(({ name }) => name === value)) {
        const message = `This version of the agent does not offer ${id}=${value}, which makes it ask. It runs only with the permissions set to "all".`;
        throw new AcpHostError('agent_cannot_ask', message);
      }
      if (safeValues.includes(String(currentValueOf(field)))) continue;
      await this.#select(id, value, signal);
      left = true;
    }
    return left;
  }

  async #select(name: string, wanted: string | boolean, signal: AbortSignal | undefined): Promise<void> {
    const { revision, fields } = await this.#catalog();
    const { field, value, selection } = resolveWish(fields, name, wanted);
    const guard = this.#asking.find(({ id }) => id === field.name);
    if (guard && !guard.safeValues.includes(String(value))) {
      throw new AcpHostError(
        'asking_mode_conflict',
        `With ${guard.id} set to ${quote(String(value))} the agent may act without asking, so the policy would not hold. ` +
          `Choose ${guard.safeValues.join(' or ')}, or set the permissions to "all".`,
      );
    }
    if (currentValueOf(field) === value) return;
    await this.#port.applyConfigurationSelection({
      selection: {
        key: field.key,
        expectedCatalogRevision: revision,
        expectedFieldRevision: field.revision,
        value: selection,
      },
      signal,
    });
  }

  async #catalog(): Promise<AgentConfigurationCatalog> {
    try {
      return await this.#port.listConfiguration();
    } catch (error) {
      if (codeOf(error) === 'acp_configuration_catalog_unknown') return { revision: 1, fields: [] };
      throw error;
    }
  }
}

function currentValueOf(field: AgentConfigurationField): string | boolean | null {
  if (field.fieldKind === 'boolean') return field.currentValue;
  return field.options.find(({ optionId }) => optionId === field.currentValue)?.name ?? null;
}

function resolveWish(fields: readonly AgentConfigurationField[], name: string, wanted: string | boolean): Wish {
  const field = findNamed(fields, name) ?? only(fields.filter(({ category }) => category === name));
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
  const choices = options ? listNames(options) : 'true, false';
  throw new AcpHostError(
    'setting_value_unknown',
    `The setting ${quote(field.name)} has no value ${quote(text)}. Choose from: ${choices}.`,
  );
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

import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import type { AgentConfigurationCatalog } from '../protocol/configuration.js';
import type { AgentProviderConfiguration } from '../runtime/session-contracts.js';
import { untilAborted } from '../support/deadline.js';
import { CodedError, codeOf } from '../support/errors.js';
import { quote } from '../support/text.js';
import { AcpHostError } from './errors.js';
import { currentValueOf, matchSetting, type SettingMatch } from './match-setting.js';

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
  readonly description?: string;
  /** What it is about, such as `model` or `mode`, if the agent says. */
  readonly category?: string;
  /** Null if the agent is on a value that it does not offer. */
  readonly value: string | boolean | null;
  /** Empty for a boolean. */
  readonly choices: readonly { readonly name: string; readonly label: string; readonly description?: string }[];
}

export const settingChoicesShape = {
  model: z.string().optional(),
  config: z.record(z.string(), z.union([z.string(), z.boolean()], 'Expected text or a boolean')).optional(),
};

/** One of the agent's settings, by its own IDs. */
export interface AskingSetting {
  readonly id: string;
  /** The value to select, unless the caller chooses another safe one. A boolean is `'true'` or `'false'`. */
  readonly value: string;
  /** Every value under which the agent still asks. Any other, a new one included, may undo the asking mode. */
  readonly safeValues: readonly string[];
}

/** Some agents send their full list of models a moment after an opening, or after a change of provider. */
const LATE_CHOICES_WAIT_MS = 1000;
const LOOK_AGAIN_MS = 25;

type Selectable = Extract<AgentProviderConfiguration, { kind: 'selectable' }>;

/** Changes a session's settings by name, and keeps the agent in its asking mode. */
export class Settings {
  readonly #port: Selectable;
  readonly #asking: readonly AskingSetting[];
  #changedAt = performance.now();
  /** The model as of the last look at the settings. */
  model: string | undefined;

  constructor(port: Selectable, asking: readonly AskingSetting[] = []) {
    this.#port = port;
    this.#asking = asking;
  }

  async list(): Promise<SessionSetting[]> {
    return (await this.#catalog()).fields.map((field) => ({
      ...namesOf(field),
      ...(field.category && { category: field.category }),
      value: currentValueOf(field),
      choices: field.fieldKind === 'boolean' ? [] : field.options.map(namesOf),
    }));
  }

  async apply(choices: SettingChoices, signal?: AbortSignal): Promise<void> {
    for (const [name, value] of entriesOf(choices)) await this.#select(name, value, signal);
    await this.restoreAskingMode(signal);

    // One setting can reset another.
    const lost = await this.findUnmet(choices);
    if (!lost) return;
    const message = `The agent did not keep ${quote(lost.name)} at ${quote(String(lost.value))}: another setting changed it. Reorder them, or drop one.`;
    throw new AcpHostError('setting_not_kept', message);
  }

  /** The first of `choices` that does not hold now. */
  async findUnmet(choices: SettingChoices): Promise<{ name: string; value: string | boolean } | undefined> {
    const { fields } = await this.#catalog();
    for (const [name, wanted] of entriesOf(choices)) {
      const { field, value } = matchSetting(fields, name, wanted);
      if (currentValueOf(field) !== value) return { name, value };
    }
    return undefined;
  }

  /** Puts the agent into its asking mode. Returns whether it was in another. */
  async restoreAskingMode(signal?: AbortSignal): Promise<boolean> {
    let left = false;
    for (const { id, value, safeValues } of this.#asking) {
      const field = (await this.#catalog()).fields.find(({ name }) => name === id);
      const offered = field?.fieldKind === 'boolean' ? ['true', 'false'] : field?.options.map(({ name }) => name);
      if (!field || !offered?.includes(value)) {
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
    const { revision, field, value, selection } = await this.#match(name, wanted, signal);
    const guard = this.#asking.find(({ id }) => id === field.name);
    if (guard && !guard.safeValues.includes(String(value))) {
      throw new AcpHostError(
        'asking_mode_conflict',
        `With ${guard.id} set to ${quote(String(value))} the agent may act without asking, so the policy would not hold. ` +
          `Choose ${guard.safeValues.join(' or ')}, or set the permissions to "all".`,
      );
    }
    if (currentValueOf(field) === value) return;
    if (!field.mutable || field.scope !== 'session' || field.applicationTiming !== 'immediate') {
      throw new AcpHostError('setting_not_kept', `${quote(name)} cannot be changed for this one session.`);
    }
    const receipt = await this.#port.applyConfigurationSelection({
      selection: {
        key: field.key,
        expectedCatalogRevision: revision,
        expectedFieldRevision: field.revision,
        value: selection,
      },
      signal,
    });
    this.#changedAt = performance.now();
    if (receipt.status !== 'failed') return;
    const message = `Changing ${quote(field.name)} failed. ${receipt.error.message}`;
    throw new CodedError('acp_configuration_unconfirmed', message);
  }

  async #match(
    name: string,
    wanted: string | boolean,
    signal: AbortSignal | undefined,
  ): Promise<SettingMatch & { revision: number }> {
    for (;;) {
      const { revision, fields } = await this.#catalog();
      try {
        return { revision, ...matchSetting(fields, name, wanted) };
      } catch (error) {
        if (performance.now() >= this.#changedAt + LATE_CHOICES_WAIT_MS) throw error;
        await untilAborted(sleep(LOOK_AGAIN_MS), signal);
      }
    }
  }

  async #catalog(): Promise<AgentConfigurationCatalog> {
    try {
      const catalog = await this.#port.listConfiguration();
      const model = catalog.fields.find(({ name, category }) => name === 'model' || category === 'model');
      this.model = model && (currentValueOf(model)?.toString() ?? undefined);
      return catalog;
    } catch (error) {
      if (codeOf(error) === 'acp_configuration_catalog_unknown') return { revision: 1, fields: [] };
      throw error;
    }
  }
}

function namesOf({ name, label, description }: SessionSetting['choices'][number]): SessionSetting['choices'][number] {
  return { name, label, ...(description && { description }) };
}

function entriesOf({ model, config = {} }: SettingChoices): (readonly [string, string | boolean])[] {
  return [...(model === undefined ? [] : [['model', model] as const]), ...Object.entries(config)];
}

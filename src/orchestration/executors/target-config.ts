import type { AgentConfigurationField, AgentConfigurationValue } from '../../protocol/configuration.js';
import type { AgentProviderConfiguration } from '../../runtime/session-contracts.js';
import { quote } from '../../support/text.js';
import type { DelegationTarget } from '../contracts.js';
import { DelegationError } from '../errors.js';

interface Match {
  readonly field: AgentConfigurationField;
  readonly value: AgentConfigurationValue;
  readonly holds: boolean;
}

/** Applies a target's settings in order, then confirms them all: a change to one can reset another. */
export async function applyTargetConfig(
  port: AgentProviderConfiguration,
  { config = {} }: DelegationTarget,
  signal: AbortSignal,
): Promise<void> {
  const settings = Object.entries(config);
  if (settings.length === 0) return;
  if (port.kind !== 'selectable') throw rejected("Its driver needs configuration: 'selectable'.");

  for (const [name, wanted] of settings) {
    const { revision, fields } = await port.listConfiguration({ signal });
    const { field, value, holds } = match(fields, name, wanted);
    if (holds) continue;
    if (!field.mutable || field.scope !== 'session' || field.applicationTiming !== 'immediate') {
      throw rejected(`${quote(name)} cannot be changed for this one session.`);
    }
    const selection = {
      key: field.key,
      value,
      expectedCatalogRevision: revision,
      expectedFieldRevision: field.revision,
    };
    await port.applyConfigurationSelection({ selection, signal });
  }

  const { fields } = await port.listConfiguration({ signal });
  for (const [name, wanted] of settings) {
    if (!match(fields, name, wanted).holds) throw rejected(`The agent did not keep ${quote(name)} at ${wanted}.`);
  }
}

function match(fields: readonly AgentConfigurationField[], name: string, wanted: string | boolean): Match {
  const field = fields.find((each) => each.name === name);
  if (!field) throw rejected(`The agent has no setting ${quote(name)}. It has: ${namesOf(fields)}.`);
  if (field.fieldKind === 'boolean') {
    if (typeof wanted !== 'boolean') throw rejected(`${quote(name)} takes true or false.`);
    return { field, value: { fieldKind: 'boolean', value: wanted }, holds: field.currentValue === wanted };
  }
  const optionId = field.options.find((option) => option.name === wanted)?.optionId;
  if (optionId === undefined)
    throw rejected(`${quote(name)} cannot be ${wanted}. It takes: ${namesOf(field.options)}.`);
  return { field, value: { fieldKind: 'single_select', optionId }, holds: field.currentValue === optionId };
}

function namesOf(choices: readonly { readonly name: string }[]): string {
  return choices.map(({ name }) => quote(name)).join(', ') || 'none';
}

function rejected(reason: string): DelegationError {
  return new DelegationError('configuration_rejected', `The target's config cannot be applied. ${reason}`);
}

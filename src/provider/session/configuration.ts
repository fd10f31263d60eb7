import type {
  LoadSessionResponse,
  SessionConfigOption,
  SetSessionConfigOptionResponse,
} from '@agentclientprotocol/sdk';
import type {
  AgentConfigurationCatalog,
  AgentConfigurationSelection,
  AgentConfigurationValue,
  AgentSessionConfiguration,
} from '../../protocol/configuration.js';
import type { AgentProviderSelectionInput } from '../../runtime/session-contracts.js';
import type { Warn } from '../../support/codes.js';
import { quote } from '../../support/text.js';
import { AcpRpcError } from '../../transport/errors.js';
import { AcpProviderSessionError, classifyRpcError, hostTimeout } from '../errors.js';
import { revise } from './revisions.js';
import type { SessionScope } from './scope.js';
import {
  fromConfigOption,
  fromModes,
  isOfferable,
  keyOf,
  MAX_SETTINGS,
  optionIdOf,
  SET_CONFIG_OPTION,
  type Setting,
  toField,
} from './settings.js';

type Operation = Omit<AgentProviderSelectionInput, 'selection'>;

/** A session's settings as the agent last reported them, and changes that the agent confirms. */
export class Configuration {
  readonly #scope: SessionScope;
  readonly #warn: Warn;
  #options: readonly Setting[] | undefined;
  /** Modes stand in only for an agent that has no config options. */
  #mode: Setting | undefined;
  #extras: readonly Setting[] = [];
  #offered = new Map<string, Setting>();
  #catalog: AgentConfigurationCatalog | undefined;

  constructor(scope: SessionScope, warn: Warn) {
    this.#scope = scope;
    this.#warn = warn;
  }

  observeOpening(result: LoadSessionResponse): void {
    if (result.configOptions) this.#options = result.configOptions.map(fromConfigOption);
    if (result.modes) this.#mode = fromModes(result.modes);
    this.#extras = this.#scope.settings.dialect.extraSettings?.(result) ?? [];
    this.#publish();
  }

  observeOptions(options: readonly SessionConfigOption[]): void {
    this.#options = options.map(fromConfigOption);
    this.#publish();
  }

  observeMode(currentValue: string): void {
    this.#mode &&= { ...this.#mode, currentValue };
    this.#publish();
  }

  list(): AgentConfigurationCatalog {
    if (this.#catalog) return this.#catalog;
    throw new AcpProviderSessionError(
      'acp_configuration_catalog_unknown',
      'The agent has not said what settings it has.',
    );
  }

  async apply({ selection, ...operation }: AgentProviderSelectionInput): Promise<void> {
    this.#assertCurrent(selection);
    await this.#select(selection.key, selection.value, operation);
  }

  /** Revisions are checked against the catalog that the session opened with, since each change advances them. */
  async applyOpening(configuration: AgentSessionConfiguration, signal: AbortSignal): Promise<void> {
    if (configuration.kind === 'managed') return;
    const { selections, catalogRevision } = configuration;
    if (selections.length === 0 && catalogRevision !== 1) throw stale();
    for (const { key, fieldRevision, value } of selections) {
      this.#assertCurrent({
        key,
        value,
        expectedCatalogRevision: catalogRevision,
        expectedFieldRevision: fieldRevision,
      });
    }
    for (const { key, value } of selections) await this.#select(key, value, { signal });
    for (const { key, value } of selections) this.#assertConfirmed(key, value);
  }

  #publish(): void {
    if (this.#scope.settings.configuration === 'managed') return;
    const standard = this.#options ?? (this.#mode && [this.#mode]);
    if (!standard && this.#extras.length === 0) return;
    const extras = this.#extras.filter(({ id }) => !standard?.some((setting) => setting.id === id));
    const reported = [...(standard ?? []), ...extras];
    const usable = reported
      .slice(0, MAX_SETTINGS)
      .filter((setting, _, all) => isOfferable(setting) && all.filter(({ id }) => id === setting.id).length === 1);
    if (usable.length < reported.length)
      this.#warn(
        'settings_skipped',
        "Some of the agent's settings are ambiguous, unnamed or too many, and are not offered.",
      );

    this.#offered = new Map(usable.map((setting) => [keyOf(setting), setting]));
    const fields = revise(this.#catalog?.fields, usable.map(toField), ({ key }) => key);
    if (fields !== this.#catalog?.fields)
      this.#catalog = Object.freeze({ revision: (this.#catalog?.revision ?? 0) + 1, fields });
  }

  #assertCurrent({ key, value, expectedCatalogRevision, expectedFieldRevision }: AgentConfigurationSelection): void {
    const { revision, fields } = this.list();
    if (revision !== expectedCatalogRevision) throw stale();
    this.#resolve(key, value);
    if (fields.find((field) => field.key === key)?.revision !== expectedFieldRevision) throw stale();
  }

  #resolve(key: string, value: AgentConfigurationValue): { setting: Setting; wanted: string | boolean } {
    const setting = this.#offered.get(key);
    const wanted =
      value.fieldKind === 'boolean'
        ? value.value
        : setting?.options.find((choice) => optionIdOf(setting, choice.value) === value.optionId)?.value;
    if (setting && wanted !== undefined && typeof wanted === typeof setting.currentValue) return { setting, wanted };
    throw new AcpProviderSessionError(
      'acp_configuration_invalid_selection',
      'The catalog offers no such setting or value.',
    );
  }

  #assertConfirmed(key: string, value: AgentConfigurationValue): void {
    const setting = this.#offered.get(key);
    const current = setting?.currentValue;
    const confirmed =
      value.fieldKind === 'boolean'
        ? current === value.value
        : setting && typeof current === 'string' && optionIdOf(setting, current) === value.optionId;
    if (!confirmed)
      throw new AcpProviderSessionError(
        'acp_configuration_unconfirmed',
        'The agent answered, but the setting has another value.',
      );
  }

  async #select(
    key: string,
    value: AgentConfigurationValue,
    { signal, onProviderExecutionStarted }: Operation,
  ): Promise<void> {
    const { connection, nativeId, interactionScope, settings } = this.#scope;
    const { setting, wanted } = this.#resolve(key, value);
    const addressing = setting.method === SET_CONFIG_OPTION && {
      configId: setting.id,
      ...(typeof wanted === 'boolean' && { type: 'boolean' }),
    };
    let dispatched = false;
    try {
      await connection.control(
        setting.method,
        { sessionId: nativeId, ...addressing, [setting.parameter]: wanted },
        {
          scope: interactionScope,
          signal,
          timeout: hostTimeout(settings.limits.hostOperationTimeoutMs, 'Changing a setting'),
          onDispatch: () => {
            onProviderExecutionStarted?.();
            dispatched = true;
          },
          onResult: (result) => this.#acknowledge(setting, wanted, result),
        },
      );
      this.#assertConfirmed(key, value);
    } catch (thrown) {
      const error = thrown instanceof AcpRpcError ? this.#refusal(setting, thrown) : thrown;
      if (dispatched) connection.fail(error);
      throw error;
    }
  }

  #acknowledge(setting: Setting, currentValue: string | boolean, result: unknown): void {
    if (setting.method === SET_CONFIG_OPTION)
      this.#options = (result as SetSessionConfigOptionResponse).configOptions.map(fromConfigOption);
    else if (this.#extras.some(({ method }) => method === setting.method)) {
      this.#extras = this.#extras.map((extra) => (extra.id === setting.id ? { ...extra, currentValue } : extra));
    } else this.#mode = { ...setting, currentValue };
    this.#publish();
  }

  #refusal(setting: Setting, response: AcpRpcError): Error {
    const error = classifyRpcError(response, setting.method, this.#scope.settings.dialect);
    return new AcpProviderSessionError(
      'acp_configuration_unconfirmed',
      `Changing ${quote(setting.id)} failed. ${error.message}`,
      { error },
    );
  }
}

function stale(): Error {
  return new AcpProviderSessionError(
    'acp_configuration_stale',
    'The settings have changed since they were listed. List them again.',
  );
}

import type {
  LoadSessionResponse,
  SessionConfigOption,
  SetSessionConfigOptionResponse,
} from '@agentclientprotocol/sdk';
import type { AgentError } from '../../protocol/agent-error.js';
import type {
  AgentConfigurationCatalog,
  AgentConfigurationSelection,
  AgentConfigurationValue,
  AgentSessionConfiguration,
} from '../../protocol/configuration.js';
import type { AgentOperationReceipt } from '../../protocol/requests.js';
import type { AgentProviderSelectionInput } from '../../runtime/session-contracts.js';
import type { Warn } from '../../support/codes.js';
import { settlesWithin, untilAborted } from '../../support/deadline.js';
import { deferred } from '../../support/deferred.js';
import { quote } from '../../support/text.js';
import { AcpRpcError, RPC_CODES } from '../../transport/errors.js';
import { detailOf } from '../detail.js';
import { AcpProviderSessionError, classifyRpcError, hostTimeout } from '../errors.js';
import { legacyModelSetting } from '../legacy-models.js';
import { combineSettings, offerable, type ReportedSettings } from './offered-settings.js';
import { revise } from './revisions.js';
import type { SessionScope } from './scope.js';
import {
  fromConfigOption,
  fromModes,
  keyOf,
  optionIdOf,
  SET_CONFIG_OPTION,
  type Setting,
  toField,
} from './settings.js';

type Operation = Omit<AgentProviderSelectionInput, 'selection'>;

/** Some agents confirm a change in an update that follows their response. */
const CONFIRMATION_WAIT_MS = 2000;
const CLEAR_REFUSALS: readonly number[] = [RPC_CODES.invalidParams, RPC_CODES.methodNotFound];

/** A session's settings as the agent last reported them, and changes that the agent confirms. */
export class Configuration {
  readonly #scope: SessionScope;
  readonly #warn: Warn;
  readonly #reported: ReportedSettings = { extras: [] };
  #offered = new Map<string, Setting>();
  #catalog: AgentConfigurationCatalog | undefined;
  #onChange: (() => void) | undefined;

  constructor(scope: SessionScope, warn: Warn) {
    this.#scope = scope;
    this.#warn = warn;
  }

  observeOpening(result: LoadSessionResponse): void {
    const { connection, settings } = this.#scope;
    const legacy = settings.tolerant ? legacyModelSetting(result as Record<string, unknown>) : [];
    if (result.configOptions) this.#reported.options = result.configOptions.map(fromConfigOption);
    if (result.modes) this.#reported.mode = fromModes(result.modes);
    this.#reported.extras = [...(settings.dialect.extraSettings?.(result) ?? []), ...legacy];
    this.#publish();
    if (legacy.length > 0 && [...this.#offered.values()].some(({ method }) => method === legacy[0]?.method))
      connection.tolerate('offers its models outside the config options', { isCommon: true });
  }

  observeOptions(options: readonly SessionConfigOption[]): void {
    this.#reported.options = options.map(fromConfigOption);
    this.#publish();
  }

  observeMode(currentValue: string): void {
    this.#reported.mode &&= { ...this.#reported.mode, currentValue };
    this.#publish();
  }

  list(): AgentConfigurationCatalog {
    if (this.#catalog) return this.#catalog;
    throw new AcpProviderSessionError(
      'acp_configuration_catalog_unknown',
      'The agent has not said what settings it has.',
    );
  }

  async apply({ selection, ...operation }: AgentProviderSelectionInput): Promise<AgentOperationReceipt> {
    this.#assertCurrent(selection);
    const refusal = await this.#select(selection.key, selection.value, operation);
    return refusal ? { status: 'failed', error: refusal } : { status: 'completed' };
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
    const reported = combineSettings(this.#reported, this.#scope.settings.tolerant);
    if (!reported) return;
    const usable = offerable(reported);
    if (usable.length < reported.length)
      this.#warn(
        'settings_skipped',
        "Some of the agent's settings are ambiguous, unnamed or too many, and are not offered.",
      );

    this.#offered = new Map(usable.map((setting) => [keyOf(setting), setting]));
    const fields = revise(this.#catalog?.fields, usable.map(toField), ({ key }) => key);
    if (fields !== this.#catalog?.fields)
      this.#catalog = Object.freeze({ revision: (this.#catalog?.revision ?? 0) + 1, fields });
    this.#onChange?.();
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

  #holds(key: string, value: AgentConfigurationValue): boolean {
    const setting = this.#offered.get(key);
    const current = setting?.currentValue;
    return value.fieldKind === 'boolean'
      ? current === value.value
      : setting !== undefined && typeof current === 'string' && optionIdOf(setting, current) === value.optionId;
  }

  #assertConfirmed(key: string, value: AgentConfigurationValue): void {
    if (this.#holds(key, value)) return;
    throw new AcpProviderSessionError(
      'acp_configuration_unconfirmed',
      'The agent answered, but the setting has another value.',
    );
  }

  async #awaitConfirmation(holds: () => boolean, signal: AbortSignal | undefined): Promise<void> {
    const confirmed = deferred();
    this.#onChange = () => holds() && confirmed.resolve();
    try {
      await untilAborted(settlesWithin(confirmed.promise, CONFIRMATION_WAIT_MS), signal);
    } finally {
      this.#onChange = undefined;
    }
    if (holds()) this.#scope.connection.tolerate('confirmed a change of setting only after its response');
  }

  /** Returns the agent's refusal if the session can go on after it. */
  async #select(
    key: string,
    value: AgentConfigurationValue,
    { signal, onProviderExecutionStarted }: Operation,
  ): Promise<AgentError | undefined> {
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
      const holds = (): boolean => this.#holds(key, value);
      if (settings.tolerant && !holds()) await this.#awaitConfirmation(holds, signal);
      this.#assertConfirmed(key, value);
      return undefined;
    } catch (thrown) {
      // An agent that calls the change invalid has not made it. After any other error, the setting is in doubt.
      if (settings.tolerant && thrown instanceof AcpRpcError && CLEAR_REFUSALS.includes(thrown.code))
        return classifyRpcError(thrown, setting.method, settings.dialect);
      const error = thrown instanceof AcpRpcError ? this.#refusal(setting, thrown) : thrown;
      if (dispatched) connection.fail(error);
      throw error;
    }
  }

  #acknowledge(setting: Setting, currentValue: string | boolean, result: unknown): void {
    const reported = this.#reported;
    if (setting.method === SET_CONFIG_OPTION) {
      const { configOptions } = result as SetSessionConfigOptionResponse;
      if (configOptions.length > 0 || !this.#scope.settings.tolerant)
        reported.options = configOptions.map(fromConfigOption);
    } else if (reported.extras.some(({ method }) => method === setting.method)) {
      reported.extras = reported.extras.map((extra) => (extra.id === setting.id ? { ...extra, currentValue } : extra));
    } else reported.mode = { ...setting, currentValue };
    this.#publish();
  }

  #refusal(setting: Setting, response: AcpRpcError): Error {
    const error = classifyRpcError(response, setting.method, this.#scope.settings.dialect);
    return new AcpProviderSessionError(
      'acp_configuration_unconfirmed',
      `Changing ${quote(setting.id)} failed. ${error.message}`,
      { error, ...detailOf([response.message, response.data], this.#scope.settings) },
    );
  }
}

function stale(): Error {
  return new AcpProviderSessionError(
    'acp_configuration_stale',
    'The settings have changed since they were listed. List them again.',
  );
}

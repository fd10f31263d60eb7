import { UNSUPPORTED } from '../../protocol/capabilities.js';
import { selectionSchema } from '../../protocol/configuration.js';
import type { AgentSessionBinding, AgentSessionId } from '../../protocol/ids.js';
import { parser } from '../../protocol/parse.js';
import type { AgentOperationReceipt } from '../../protocol/requests.js';
import { retryableCleanup } from '../../support/cleanup.js';
import { untilAborted } from '../../support/deadline.js';
import type {
  AgentProviderActivity,
  AgentProviderCloseInput,
  AgentProviderConfiguration,
  AgentProviderEnvironment,
  AgentProviderInterruptInput,
  AgentProviderSession,
  AgentProviderSessionSource,
} from '../session-contracts.js';
import { GuardedTurn } from './guarded-turn.js';
import { type Rules, violation } from './rules.js';
import { SessionStatus } from './session-status.js';
import { checkTurnInput } from './turn-input.js';

interface SessionFacts {
  readonly sessionId: AgentSessionId;
  readonly binding: AgentSessionBinding;
  afterClose(): Promise<void>;
}

const parseSelection = parser('selection', selectionSchema);
const NO_ACTIVITY: AgentProviderActivity = { async *watchActivity() {} };

/** Wraps a provider's session: one turn at a time, checked input, and nothing new after a close or a loss. */
export function guardSession(
  source: AgentProviderSessionSource,
  rules: Rules,
  facts: SessionFacts,
): AgentProviderSession {
  checkPorts(source, rules);
  const status = new SessionStatus(rules, facts.sessionId);
  let turn: GuardedTurn | undefined;
  let closeReason: AgentProviderCloseInput['reason'];
  const cleanup = retryableCleanup(async () => {
    await source.close({ reason: closeReason });
    await facts.afterClose();
  });

  async function interruptTurn(input: AgentProviderInterruptInput): Promise<AgentOperationReceipt> {
    input.signal?.throwIfAborted();
    status.assertUsable();
    const { interruption } = source;
    if (interruption?.kind !== 'supported') {
      throw violation(rules, 'input_capability_mismatch', 'This provider cannot interrupt a turn.');
    }
    if (turn?.turnId !== input.turnId || !turn.holdsSession()) {
      throw violation(rules, 'active_turn_mismatch', `The turn "${input.turnId}" is not the active one.`);
    }
    return turn.interrupt(input.reason, () => interruption.interruptTurn(input));
  }

  return Object.freeze<AgentProviderSession>({
    binding: facts.binding,
    startTurn(input) {
      status.assertUsable();
      if (turn?.holdsSession()) {
        throw violation(rules, 'concurrent_turn', 'A turn is active. Read it to its end, or leave its loop, first.');
      }
      status.assertNoSelectionPending();
      const checked = checkTurnInput(input, rules);
      checked.signal?.throwIfAborted();
      turn = new GuardedTurn(source, checked, status);
      return turn.execution;
    },
    interruption: { kind: source.interruption?.kind ?? 'unsupported', interruptTurn },
    configuration: guardConfiguration(source.configuration, status),
    environment: guardEnvironment(source.environment, status),
    activity: source.activity ?? NO_ACTIVITY,
    steering: UNSUPPORTED,
    operations: UNSUPPORTED,
    managedContent: UNSUPPORTED,
    collaboration: UNSUPPORTED,
    generatedResources: UNSUPPORTED,
    async close({ reason, signal } = {}) {
      signal?.throwIfAborted();
      closeReason ??= reason;
      status.close();
      await untilAborted(cleanup(), signal);
    },
  });
}

function checkPorts(source: AgentProviderSessionSource, rules: Rules): void {
  const { turns, configuration, environment } = rules.capabilities;
  const agreements = {
    startTurn: typeof source.startTurn === 'function',
    close: typeof source.close === 'function',
    interruption: (source.interruption?.kind === 'supported') === turns.interrupt,
    configuration: (source.configuration?.kind ?? 'managed') === configuration.kind,
    environment: (source.environment?.kind ?? 'unsupported') === environment.session.kind,
  };
  for (const [member, agrees] of Object.entries(agreements)) {
    if (!agrees)
      throw violation(rules, 'invalid_session', `session.${member} is missing or contradicts the capabilities.`);
  }
}

function guardConfiguration(
  port: AgentProviderConfiguration | undefined,
  status: SessionStatus,
): AgentProviderConfiguration {
  if (port?.kind !== 'selectable') return { kind: 'managed' };
  return {
    kind: 'selectable',
    async listConfiguration(input) {
      input?.signal?.throwIfAborted();
      status.assertUsable();
      return port.listConfiguration(input);
    },
    async applyConfigurationSelection(input) {
      const selection = parseSelection(input.selection);
      return status.select(input, (onProviderExecutionStarted) =>
        port.applyConfigurationSelection({ selection, signal: input.signal, onProviderExecutionStarted }),
      );
    },
  };
}

function guardEnvironment(port: AgentProviderEnvironment | undefined, status: SessionStatus): AgentProviderEnvironment {
  if (port?.kind !== 'read_and_watch') return UNSUPPORTED;
  return {
    kind: port.kind,
    domains: port.domains,
    async readEnvironment(input) {
      input.signal?.throwIfAborted();
      status.assertUsable();
      return port.readEnvironment(input);
    },
    watchEnvironment(input) {
      status.assertUsable();
      return port.watchEnvironment(input);
    },
  };
}

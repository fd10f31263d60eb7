import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import {
  type AgentEvent,
  type AgentSessionBinding,
  type AgentSessionConfiguration,
  type AgentSessionId,
  type AgentTurnCompletion,
  parseAgentConfigurationRevisionId,
  parseAgentEvent,
  parseAgentInstanceId,
  parseAgentSessionId,
  parseAgentTurnId,
} from '../../protocol/index.js';
import type { AgentProviderOpeningInput } from '../../runtime/contracts.js';
import type {
  AgentProviderDriver,
  AgentProviderInstance,
  AgentProviderSession,
  AgentProviderTurnExecution,
} from '../../runtime/index.js';
import { EventOrderCheck } from './event-order-check.js';

/** The provider to check, and the prompts that make it do each thing. */
export interface ConformanceOptions {
  readonly driver: AgentProviderDriver;
  /** Default `{}`. */
  readonly driverConfiguration?: unknown;
  readonly workingDirectory: string;
  /** What each session opens with. Default managed. */
  readonly configuration?: AgentSessionConfiguration;
  readonly prompts: {
    /** A prompt whose turn completes with no request. */
    readonly complete: string;
    /** A prompt whose turn runs until it is canceled. */
    readonly cancel?: string;
    /** A prompt whose turn asks for approval, and completes once approved. */
    readonly approval?: string;
  };
  /** For each check. Default 10 seconds. */
  readonly timeoutMs?: number;
}

type OnEvent = (event: AgentEvent, turn: AgentProviderTurnExecution) => unknown;

/** One instance of the provider under test, driven as a host would drive it. */
export class ProviderUnderTest {
  readonly #sessionId: AgentSessionId = parseAgentSessionId(randomUUID());

  private constructor(
    readonly options: ConformanceOptions,
    readonly instance: AgentProviderInstance,
  ) {}

  static async start(options: ConformanceOptions): Promise<ProviderUnderTest> {
    const { driver, driverConfiguration = {} } = options;
    const instanceId = parseAgentInstanceId(randomUUID());
    const instance = await driver.materialize({ providerKey: driver.providerKey, instanceId, driverConfiguration });
    return new ProviderUnderTest(options, instance);
  }

  get opening(): AgentProviderOpeningInput {
    const revision = parseAgentConfigurationRevisionId('conformance');
    const { workingDirectory, configuration = { kind: 'managed', revision } } = this.options;
    return { sessionId: this.#sessionId, workingDirectory, configuration };
  }

  open(onBindingCreated: (binding: AgentSessionBinding) => void = () => {}): Promise<AgentProviderSession> {
    return this.instance.adapter.createSession({ ...this.opening, onBindingCreated });
  }

  startTurn(session: AgentProviderSession, text = this.options.prompts.complete): AgentProviderTurnExecution {
    const turnId = parseAgentTurnId(randomUUID());
    return session.startTurn({ turnId, interactionMode: 'default', parts: [{ type: 'text', text }] });
  }

  /** Reads a turn to its end, checking the shape and the order of every event. */
  async finish(turn: AgentProviderTurnExecution, onEvent?: OnEvent): Promise<AgentTurnCompletion> {
    const order = new EventOrderCheck(this.#sessionId, turn.turnId);
    for await (const output of turn.outputs) {
      assert(output.kind === 'event', 'A turn must yield only outputs of kind "event".');
      const event = parseAgentEvent(output.event);
      order.add(event);
      await onEvent?.(event, turn);
    }
    return order.end();
  }

  async complete(turn: AgentProviderTurnExecution, onEvent?: OnEvent): Promise<void> {
    const { outcome } = await this.finish(turn, onEvent);
    assert(outcome === 'completed', `A turn that should have completed ended as "${outcome}".`);
  }
}

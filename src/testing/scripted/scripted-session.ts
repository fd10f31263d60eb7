import { type McpServer, RequestError, type SessionConfigOption } from '@agentclientprotocol/sdk';
import type { AgentScript, TurnScript } from './types.js';

/** What a scripted agent remembers of one session. */
export class ScriptedSession {
  cwd = '';
  mcpServers: readonly McpServer[] = [];
  /** One for each prompt in progress. */
  readonly cancels = new Set<AbortController>();
  readonly settings: Pick<AgentScript, 'configOptions' | 'modes'>;
  readonly #turns: readonly TurnScript[];
  #turnsPlayed = 0;

  constructor({ turns = [], configOptions, modes }: AgentScript) {
    this.#turns = turns;
    this.settings = structuredClone({ configOptions, modes });
  }

  nextTurn(): TurnScript {
    return this.#turns[Math.min(this.#turnsPlayed++, this.#turns.length - 1)] ?? [];
  }

  cancel(): void {
    for (const controller of this.cancels) controller.abort();
  }

  setOption(configId: string, value: unknown): object {
    const { configOptions } = this.settings;
    const option = configOptions?.find(({ id }) => id === configId);
    if (!option || !valuesOf(option).includes(value)) throw RequestError.invalidParams({ configId, value });
    Object.assign(option, { currentValue: value });
    return { configOptions };
  }

  setMode(modeId: string): object {
    const { modes } = this.settings;
    if (!modes?.availableModes.some(({ id }) => id === modeId)) throw RequestError.invalidParams({ modeId });
    modes.currentModeId = modeId;
    return {};
  }
}

function valuesOf(option: SessionConfigOption): unknown[] {
  if (option.type === 'boolean') return [true, false];
  return option.options.flatMap((entry) => ('group' in entry ? entry.options : [entry])).map(({ value }) => value);
}

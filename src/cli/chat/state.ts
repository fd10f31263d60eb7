import { findSetting } from '../../conversation/match-setting.js';
import type { SessionBinding, SessionSetting, TurnResult } from '../../session/index.js';
import type { CommandSession } from '../command-session.js';
import { FLAG } from '../defaults/resolve.js';
import { usageError } from '../failures.js';
import type { SessionFlags } from '../session-flags.js';
import { screen } from '../view/screen.js';
import { safeLine } from '../view/style.js';
import { agreeToRestart, describePolicy, needsRestart, type PolicyFlags } from './policy.js';
import { Usage } from './status.js';
import type { TurnChanges } from './turn-changes.js';

/** What lasts for one run of the agent. */
export interface Opened {
  readonly session: CommandSession;
  readonly beforePrompt: () => Promise<void>;
  readonly changes: TurnChanges;
}

/** What a chat keeps when its agent is restarted. */
export class ChatState {
  /** The flags that would open the session as it is now. */
  flags: SessionFlags;
  readonly usage = new Usage();
  /** The policy to restart the agent with. */
  nextPolicy: PolicyFlags | undefined;
  /** The conversation to resume then. An agent may store nothing of one until it has answered. */
  resume: SessionBinding | undefined;
  hasAnswer = false;
  /** The commands that the person has allowed for the session. */
  readonly allowedCommands = new Set<string>();
  /** The person has agreed to `/discard`, which is done once the agent has gone. */
  discardsCopy = false;

  constructor(flags: SessionFlags) {
    this.flags = flags;
  }

  noteTurn(result: TurnResult, { binding }: CommandSession): void {
    this.usage.addTurn(result);
    this.hasAnswer ||= result.outcome === 'completed' || result.text !== '' || Boolean(result.changes?.length);
    if (this.hasAnswer || result.outcome !== 'failed') this.resume = binding;
  }

  /**
   * Keeps the present value of each setting that a flag or `/set` has chosen. One setting has several spellings, and can
   * reset another, so the words as they were typed could contradict each other at a restart.
   */
  keepSettings(chosen: Readonly<Record<string, string>>, settings: readonly SessionSetting[]): void {
    const { model, config, modelFrom } = this.flags;
    const named = (choices: object): unknown[] => Object.keys(choices).map((name) => findSetting(settings, name));
    const kept = named({ ...(model !== undefined && { model }), ...config, ...chosen });
    const modelSetting = findSetting(settings, 'model');
    const entries = settings
      .filter((setting) => kept.includes(setting) && setting.value !== null)
      .map((setting) => [setting === modelSetting ? 'model' : setting.name, String(setting.value)]);
    this.flags = {
      ...this.flags,
      model: undefined,
      config: Object.fromEntries(entries),
      modelFrom: named(chosen).includes(modelSetting) ? FLAG : modelFrom,
    };
  }

  async changePolicy(policy: PolicyFlags, { session, changes }: Opened): Promise<void> {
    if (session.owner)
      throw usageError(
        `A background session keeps the policy that it was started with. First run: acp-host sessions stop ${session.owner.name}`,
      );
    const wanted = { ...this.flags, ...policy };
    if (!needsRestart(this.flags, wanted)) {
      this.flags = wanted;
      return this.beginPolicy();
    }
    const canResume = session.agent.capabilities.sessions.resume || !this.resume;
    if (!(await agreeToRestart(this.flags, wanted, { canResume, hasUndo: changes.hasHistory }))) return;
    this.flags = { ...this.flags, ...remainingBudget(this.flags, session) };
    this.nextPolicy = policy;
  }

  beginPolicy(): void {
    screen.note(`The policy is ${describePolicy(this.flags)}.`);
    for (const command of this.flags.allowCommand ?? [])
      screen.note(`Also allowed, by --allow-command: ${safeLine(command)}`);
    if (this.allowedCommands.size > 0) screen.note('Commands that you allowed for the session are no longer allowed.');
    this.allowedCommands.clear();
  }
}

/** A new run of the agent counts from zero. A limit of tokens or dollars must stay above that. */
function remainingBudget(flags: SessionFlags, { spent }: CommandSession): SessionFlags {
  const left = (limit: number | undefined, used = 0, least = 0): number | undefined =>
    limit === undefined ? undefined : Math.max(least, limit - used);
  return {
    budgetToolCalls: left(flags.budgetToolCalls, spent?.toolCalls),
    budgetTokens: left(flags.budgetTokens, spent?.tokens, 1),
    budgetUsd: left(flags.budgetUsd, spent?.costUsd, Number.EPSILON),
  };
}

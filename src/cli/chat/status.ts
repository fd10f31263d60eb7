import { findSetting } from '../../conversation/match-setting.js';
import type { AgentEvent, TurnResult } from '../../session/index.js';
import type { CommandSession } from '../command-session.js';
import { sandboxOf } from '../sandbox-flags.js';
import { permissionsOf, type SessionFlags } from '../session-flags.js';
import { describePlace } from '../view/style.js';
import { describeContext, describeCost, describeTokens, joinFigures } from '../view/usage.js';
import { agentLabel } from './opening.js';
import { describePolicy, mayWrite } from './policy.js';

/** What the turns of this chat have used, by the agent's own figures. */
export class Usage {
  #turns = 0;
  #tokens: { inputTokens: number; outputTokens: number } | undefined;
  /** Some agents count only a turn's last call of the model. */
  #isPartial = false;
  #context: AgentEvent<'usage.observed'>['payload'] | undefined;
  #cost: AgentEvent<'usage.observed'>['payload']['cost'];

  hear({ type, payload }: AgentEvent): void {
    if (type !== 'usage.observed') return;
    this.#context = payload;
    this.#cost = payload.cost ?? this.#cost;
  }

  addTurn({ usage, usageScope }: TurnResult): void {
    this.#turns++;
    if (usage?.inputTokens === undefined && usage?.outputTokens === undefined) return;
    this.#isPartial ||= usageScope === 'last_model_call';
    const { inputTokens = 0, outputTokens = 0 } = (usageScope !== 'session' && this.#tokens) || {};
    this.#tokens = {
      inputTokens: inputTokens + (usage.inputTokens ?? 0),
      outputTokens: outputTokens + (usage.outputTokens ?? 0),
    };
  }

  /** A figure that the agent never gave is left out. */
  describe(): string {
    return joinFigures([
      `${this.#turns} ${this.#turns === 1 ? 'turn' : 'turns'} in this chat`,
      describeTokens({ usage: this.#tokens, usageScope: this.#isPartial ? 'last_model_call' : undefined }),
      this.#context && describeContext(this.#context),
      this.#cost && describeCost(this.#cost),
    ]);
  }
}

interface Standing {
  readonly flags: SessionFlags;
  readonly usage: Usage;
  readonly allowedCommands: ReadonlySet<string>;
}

/** The rows that say what is approved unasked. */
export function listPolicy(session: CommandSession, { flags, allowedCommands }: Standing): string[][] {
  const commands = new Set([
    ...((session.owner ? session.owner.allowCommands : flags.allowCommand) ?? []),
    ...allowedCommands,
  ]);
  return [['Policy', describePolicy(flags, session)], ...[...commands].map((command) => ['Also allowed', command])];
}

/** The rows of `/status`. */
export async function listStatus(session: CommandSession, standing: Standing): Promise<string[][]> {
  const { flags, usage } = standing;
  const { agent, binding, workspace, owner } = session;
  const model = findSetting(await session.listSettings(), 'model');
  const name = flags.session && `${flags.session}${owner ? ', in the background' : ''}`;
  return [
    ['Agent', agentLabel(agent)],
    ['Model', String(model?.value ?? 'not reported')],
    ...listPolicy(session, standing),
    ['Sandbox', describeSandbox(session, flags)],
    ['Workspace', describePlace(binding)],
    ...(workspace.id === undefined ? [] : [['Private copy', workspace.path]]),
    ['Session', name ? `${name} (${binding.conversationId})` : binding.conversationId],
    ['Used', usage.describe()],
  ];
}

function describeSandbox({ binding, owner }: CommandSession, flags: SessionFlags): string {
  if (!binding.sandboxed) return 'off';
  const { read, write, hide, hosts } = sandboxOf(flags) ?? {};
  const lists = Object.entries({ 'also reads': read, 'also writes': write, hides: hide, 'also reaches': hosts });
  return [
    `on, and the workspace is ${mayWrite(owner?.permissions ?? permissionsOf(flags)) ? 'writable' : 'read-only'}`,
    ...lists.flatMap(([verb, list]) => (list?.length ? `${verb} ${list.join(', ')}` : [])),
  ].join('; ');
}

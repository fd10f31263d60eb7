import { type Command, InvalidArgumentError, Option } from 'commander';
import type { DelegateOptions, OpenSessionOptions, PermissionPreset } from '../session/index.js';
import { addAgentFlags, agentOptionsOf, secretsOf } from './agent-choice.js';
import type { AgentFlags } from './agent-flags.js';
import { addBudgetFlags, type BudgetFlags, budgetOf } from './budget-flags.js';
import { addContextFlags, type ContextFlags, readContext } from './context-flags.js';
import { addIsolateFlags, type IsolateFlags, isolateOf } from './copies/isolate-flags.js';
import { usageError } from './failures.js';
import { collect, oneOf } from './flag-values.js';
import { addSandboxFlags } from './sandbox-flags.js';
import { addResumeFlags, type HistorySource, type ResumeFlags } from './stored-conversations.js';
import { addVerifyFlags, type VerifyFlags } from './verify-flags.js';
import { canAsk } from './view/dialog.js';

export const POLICIES = ['ask', 'deny', 'read-only', 'edits', 'all'] as const;

const MAX_START_MS = 30 * 60_000;

/** The flags that `run` and `chat` share. */
export interface SessionFlags extends AgentFlags, BudgetFlags, ContextFlags, IsolateFlags, ResumeFlags, VerifyFlags {
  readonly permissions?: PermissionPreset | 'ask';
  /** A person decides what the preset does not approve. */
  readonly ask?: boolean;
  /** `--ask` was typed, and is not only a default. */
  readonly mustAsk?: boolean;
  readonly model?: string;
  /** Where the model was chosen, or turned down with `--no-model`. */
  readonly modelFrom?: string;
  readonly config?: Readonly<Record<string, string>>;
  readonly mcpConfig?: readonly string[];
  readonly delegate?: readonly string[];
  readonly session?: string;
  readonly background?: boolean;
  readonly idleTimeout?: number;
  /** The keys of the flags that were typed, and are not only defaults. */
  readonly typed?: readonly string[];
  readonly signInMethod?: string;
  readonly timeout?: number;
  readonly leaveRunning?: boolean;
  readonly record?: string;
  readonly verbose?: boolean;
}

export function addSessionFlags(command: Command): Command {
  const permissions = new Option(
    '-p, --permissions <policy>',
    'what to approve (default: ask on a terminal, else deny)',
  );
  for (const add of [addAgentFlags, addSandboxFlags, addIsolateFlags, addVerifyFlags, addResumeFlags, addContextFlags])
    add(command);
  return addBudgetFlags(command)
    .addOption(oneOf(permissions, [...POLICIES]))
    .option('--ask', 'with a preset, ask you about what it does not approve')
    .option('-m, --model <name>', "the model, by the agent's name for it")
    .option('-c, --config <key=value>', "one of the agent's settings; repeatable", parseSetting)
    .option('--mcp-config <file>', "an editor's or agent's JSON file of MCP servers; repeatable", collect)
    .option('--delegate <name>', 'an agent that this one may hand tasks to; repeatable', collect)
    .option('-s, --session <name>', 'keep the conversation under this name, and go on with it next time')
    .addOption(signInMethodOption())
    .option('--leave-running', 'do not end what the agent started in the background, such as a server')
    .option('--record <file>', 'record the wire traffic to a new file')
    .option('-v, --verbose', "show reasoning, all tool output and the agent's stderr");
}

export function signInMethodOption(): Option {
  return new Option(
    '--sign-in-method <id>',
    'sign in this way if the agent will not open without it; doctor lists the IDs',
  );
}

export function parseSetting(pair: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = pair.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('Expected key=value, such as mode=plan.');
  return { ...earlier, [pair.slice(0, at)]: pair.slice(at + 1) };
}

/** Who has the last word on a terminal: `'ask'` if the person does, with or without a preset before them. */
export function permissionsOf({ permissions, ask, mustAsk }: SessionFlags): PermissionPreset | 'ask' {
  if (permissions === 'ask' && !canAsk()) {
    throw usageError('--permissions ask needs a terminal on stdin and stderr. Choose deny, read-only, edits or all.');
  }
  if (mustAsk && !canAsk()) throw usageError('--ask needs a terminal on stdin and stderr. Leave it out.');
  if (ask && canAsk() && permissions !== 'all') return 'ask';
  return permissions ?? (canAsk() ? 'ask' : 'deny');
}

export function presetOf({ permissions }: SessionFlags): PermissionPreset | undefined {
  return permissions === 'ask' ? undefined : permissions;
}

/**
 * The options of `openSession` that the flags stand for, and the secrets among them. It needs no terminal, so the
 * caller adds `permissions`, `host`, the listeners and the conversation to go on with.
 */
export async function sessionOptionsOf(
  flags: SessionFlags,
): Promise<{ options: OpenSessionOptions; agent: HistorySource; secrets: string[] }> {
  const context = await readContext(flags);
  const isolate = isolateOf(flags);
  const budget = budgetOf(flags);
  const chosen = await agentOptionsOf(flags);
  const delegates = await Promise.all([...new Set(flags.delegate)].map((name) => delegateOf(name, flags)));
  const secrets = secretsOf(flags, chosen);
  const mcpServers =
    flags.mcpConfig && (await (await import('./input/mcp-config.js')).readMcpServers(flags.mcpConfig, chosen, secrets));
  const agent = { ...chosen, signInMethod: flags.signInMethod, limits: startLimits(flags) };
  const options: OpenSessionOptions = {
    ...agent,
    ...context,
    sandbox: flags.leavesSandbox ? false : chosen.sandbox,
    model: flags.model,
    config: flags.config,
    descendants: flags.leaveRunning ? 'leave' : undefined,
    isolate,
    budget,
    delegates,
    mcpServers,
  };
  return { options, agent, secrets };
}

/** With `--timeout`, the start may take that long too. The command's own timer is the one that ends it. */
function startLimits({ timeout }: SessionFlags): OpenSessionOptions['limits'] {
  if (timeout === undefined) return undefined;
  return { initializationTimeoutMs: Math.min(Math.ceil(timeout) + 1000, MAX_START_MS) };
}

/** A delegate's name can be one from the user's config file, as that of `--agent` can. */
async function delegateOf(name: string, flags: AgentFlags): Promise<DelegateOptions> {
  const { agent, env = {} } = await agentOptionsOf({ ...flags, agent: name, command: undefined, like: undefined });
  return { name, agent, env };
}

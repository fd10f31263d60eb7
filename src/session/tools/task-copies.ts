import { FILE_CLOCK_TICK_MS, type KnownWriters } from '../../conversation/policy/known-writers.js';
import type { Policy } from '../../conversation/policy/permissions.js';
import type { DelegatedRun, DelegatedRunEnding } from '../../orchestration/contracts.js';
import { NOT_DISPATCHED } from '../../orchestration/results.js';
import { look } from '../../sandbox/files/trace-path.js';
import { ignore } from '../../support/cleanup.js';
import { codeOf, messageOf } from '../../support/errors.js';
import { oneAtATime } from '../../support/one-at-a-time.js';
import { quote, shorten } from '../../support/text.js';
import type { CopyHandle } from '../../workspace/copy/copy-handle.js';
import { openCopy } from '../../workspace/copy/open-copy.js';
import { WorkspaceError } from '../../workspace/errors.js';
import { workspaceOf } from '../agent/workspace.js';
import type { SessionBinding } from '../binding.js';
import type { DelegateIsolation, Plan, SessionPlan } from '../plan/types.js';

const MAX_NAMED_FILES = 20;
const MAX_REASON_LENGTH = 2000;

/** What a delegate's run has in place of its parent's folder. */
export interface TaskCopy {
  readonly plan: Plan;
  readonly policy: Policy;
}

/** Gives each run of an isolated delegate a copy of its parent's workspace, and applies the work to that workspace. */
export class TaskCopies {
  /** By the ID of the run. */
  readonly running = new Map<string, TaskCopy>();
  readonly #parent: SessionPlan;
  readonly #policy: Policy;
  readonly #writers: KnownWriters;
  /** A copy must not get half of another task's changes. */
  readonly #inOrder = oneAtATime();

  constructor(parent: SessionPlan, policy: Policy, writers: KnownWriters) {
    this.#parent = parent;
    this.#policy = policy;
    this.#writers = writers;
  }

  /** `work` must end the delegate's process before it resolves. */
  async run(
    run: DelegatedRun,
    isolation: DelegateIsolation,
    signal: AbortSignal,
    work: (run: DelegatedRun) => Promise<DelegatedRunEnding>,
  ): Promise<DelegatedRunEnding> {
    const handle = await this.#inOrder(() => this.#open(run, isolation, signal)).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
    if (!handle) return { ...NOT_DISPATCHED, conversation: run.conversation };
    let ending: DelegatedRunEnding;
    let obstacle: Obstacle | undefined;
    try {
      const plan = await isolation.planIn(handle.copy);
      this.running.set(run.runId, { plan, policy: this.#policyFor(plan) });
      ending = await work({ ...run, prompt: this.#withPlace(run.prompt, plan) });
      obstacle = await this.#deliver(handle, ending, signal);
    } finally {
      this.running.delete(run.runId);
      await handle.close();
    }
    return look(handle.copy.path) ? this.#reportKept(run, handle, ending, obstacle) : ending;
  }

  #open(run: DelegatedRun, { order }: DelegateIsolation, signal: AbortSignal): Promise<CopyHandle> {
    const source = this.#parent.agent.copy;
    const { protectedNames, writableRoots } = workspaceOf(this.#parent.agent, this.#parent.delegates);
    const id = run.conversation && (JSON.parse(run.conversation) as SessionBinding).workspace;
    return openCopy({
      ...order,
      ...{ source, protectedNames, writableRoots, signal },
      label: `${run.target.id}, a delegate`,
      appliesTo: source?.path,
      earlier: id ? { id, isFork: false } : undefined,
      warn: (code, message) => this.#policy.warn(code, `${run.target.id}: ${message}`),
    });
  }

  #policyFor({ agent }: Plan): Policy {
    const parents = [agent.copy?.record.top, this.#parent.agent.copy?.top].filter((top) => top !== undefined);
    return {
      ...this.#policy,
      workspace: workspaceOf(agent, [this.#parent, ...this.#parent.delegates]),
      originals: agent.placement.confines ? [] : parents,
    };
  }

  /** Parents often name files by their full paths, at which the delegate would be denied. */
  #withPlace(prompt: string, { agent: { placement } }: Plan): string {
    const { cwd } = this.#policy.workspace;
    if (placement.cwd === cwd || !prompt.includes(cwd)) return prompt;
    return `${prompt}\n\nYou work in ${placement.cwd}, a private copy of ${cwd}. Use the files of the copy.`;
  }

  async #deliver(handle: CopyHandle, ending: DelegatedRunEnding, signal: AbortSignal): Promise<Obstacle | undefined> {
    if (ending.outcome !== 'completed') return { why: `The task ended as ${ending.outcome}.` };
    if (ending.reason !== 'end_turn') return { why: `The delegate stopped early: ${ending.reason}.` };
    return this.#inOrder(async () => {
      if (signal.aborted) return { why: 'The task was canceled.' };
      // A command that the parent runs meanwhile must not be blamed for these writes.
      const writer = { paths: [], fromMs: Date.now() - FILE_CLOCK_TICK_MS, toMs: Infinity };
      this.#writers.add(writer);
      try {
        await handle.apply();
        return undefined;
      } catch (error) {
        return obstacleOf(error);
      } finally {
        writer.toMs = Date.now();
      }
    });
  }

  async #reportKept(
    run: DelegatedRun,
    handle: CopyHandle,
    ending: DelegatedRunEnding,
    obstacle: Obstacle | undefined,
  ): Promise<DelegatedRunEnding> {
    const { id } = handle.copy;
    const whereTo = this.#parent.agent.copy ? " Applying it changes the real folder, not this session's copy." : '';
    const advice = `See "acp-host workspaces diff ${id}".${whereTo}`;
    const warn = (message: string): void =>
      this.#policy.warn('workspace_kept', `${run.target.id}: ${message} ${advice}`);
    if (!obstacle) {
      warn(`Its changes were applied, but the private copy ${id} is kept for other work, such as an ignored file.`);
      return ending;
    }
    const { changes = [] } = (await handle.diff().catch(ignore)) ?? {};
    const files = changes.length > 0 ? ` It has changes to ${nameFiles(changes.map(({ path }) => path))}.` : '';
    const notice = `${obstacle.why} Nothing was applied, and the private copy ${id} is kept.${files}`;
    warn(notice);
    return {
      ...ending,
      outcome: ending.outcome === 'completed' ? 'failed' : ending.outcome,
      error: {
        code: ending.error?.code ?? obstacle.code ?? 'workspace_kept',
        message: ending.error ? `${ending.error.message} ${notice}` : notice,
      },
    };
  }
}

/** Why a task's work was not applied. */
interface Obstacle {
  readonly why: string;
  readonly code?: string;
}

/** The errors' own remedies name options, which a parent does not have. */
function obstacleOf(error: unknown): Obstacle {
  const code = String(codeOf(error) ?? 'workspace_write_failed');
  const files = nameFiles(error instanceof WorkspaceError ? error.paths : []);
  if (code === 'workspace_conflict')
    return { code, why: `The task's changes overlap those made in your workspace since it began, in ${files}.` };
  if (code === 'workspace_protected')
    return { code, why: `The task changed protected files, which only the user can apply: ${files}.` };
  return { code, why: shorten(messageOf(error), MAX_REASON_LENGTH) };
}

function nameFiles(paths: readonly string[]): string {
  const rest = paths.length > MAX_NAMED_FILES ? `, and ${paths.length - MAX_NAMED_FILES} more` : '';
  return `${paths
    .slice(0, MAX_NAMED_FILES)
    .map((path) => quote(path))
    .join(', ')}${rest}`;
}

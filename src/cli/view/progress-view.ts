import type { AgentEventPayload, AgentItem, AgentToolItem } from '../../protocol/index.js';
import type { AgentEvent, TurnResult } from '../../session/index.js';
import { screen } from './screen.js';
import { briefLine, paint, safeLine, safeText, warning } from './style.js';
import { ToolView } from './tool-view.js';
import { describeContext, describeCost, describeTokens, joinFigures } from './usage.js';

const STEP_MARKS = { pending: '○', in_progress: '◐', completed: '●', canceled: '-' } as const;

export interface ProgressOptions {
  readonly verbose?: boolean;
  readonly reasoning?: boolean;
  /** Names the agent, if it is not the one that was prompted. */
  readonly prefix?: string;
  /** Shows each new state of the plan. By default it is printed. */
  readonly onPlan?: (plan: string) => void;
}

/** Shows on stderr what the agent is doing: its plan, its tools and its warnings. */
export class ProgressView {
  readonly #options: Required<ProgressOptions>;
  readonly #tools = new Map<string, ToolView>();
  /** The call that each open approval is about. */
  readonly #askingItems = new Map<string, string>();
  #thoughtId: string | undefined;
  #plan = '';
  #step: string | undefined;
  #context: AgentEventPayload<'usage.observed'> | undefined;

  constructor({
    verbose = false,
    reasoning = verbose,
    prefix = '',
    onPlan = (plan) => screen.note(plan),
  }: ProgressOptions) {
    this.#options = { verbose, reasoning, prefix, onPlan };
  }

  /** A few words for the spinner. */
  get activity(): string {
    return this.#tools.values().next().value?.title ?? this.#step ?? 'Working';
  }

  show({ type, payload }: AgentEvent): void {
    if (type === 'content.delta') this.#showDelta(payload);
    else if (type === 'item.started' || type === 'item.updated' || type === 'item.completed') this.#showItem(payload);
    else if (type === 'turn.plan.updated') this.#showPlan(payload);
    else if (type === 'usage.observed') this.#context = payload;
    else if (type === 'runtime.warning') this.#showWarning(payload);
    else if (type === 'request.opened' && payload.request.requestKind === 'approval')
      this.#askingItems.set(payload.request.requestId, payload.request.subject.itemId);
    else if (type === 'request.resolved' || type === 'request.unavailable') {
      const tool = this.#tools.get(this.#askingItems.get(payload.requestId) ?? '');
      if (tool) tool.isDenied = type === 'request.resolved' && payload.decision === 'denied';
      this.#askingItems.delete(payload.requestId);
    }
  }

  showUsage(result: TurnResult): void {
    const context = this.#context;
    const figures = joinFigures([
      describeTokens(result),
      context && describeContext(context),
      context?.cost && `${describeCost(context.cost)} so far`,
    ]);
    if (figures) screen.note(paint('dim', figures));
  }

  #showWarning({ code, message }: AgentEvent<'runtime.warning'>['payload']): void {
    const text = this.#options.prefix + message;
    // Another try is an ordinary step of a turn with a check.
    screen.note(code === 'verification_retried' ? paint('yellow', safeLine(text)) : warning(text));
  }

  #showDelta({ itemId, streamKind, delta }: AgentEventPayload<'content.delta'>): void {
    if (streamKind === 'command_output') this.#tools.get(itemId)?.output(delta);
    else if (streamKind === 'reasoning_text' && this.#options.reasoning) {
      const text = this.#thoughtId === itemId ? delta : delta.trimStart();
      if (text === '') return;
      this.#thoughtId = itemId;
      screen.notePartial(paint('dim', safeText(text)));
    }
  }

  #showItem(item: AgentItem): void {
    if (isTool(item)) this.#showTool(item);
    else if (item.itemKind === 'reasoning' && item.status !== 'in_progress') screen.endLine();
    else if (item.itemKind === 'assistant_message') {
      for (const { type } of item.details?.content ?? [])
        screen.note(paint('dim', `The agent sent content of type ${type}; --format json has it.`));
    }
  }

  #showTool(item: AgentToolItem): void {
    const tool = this.#tools.get(item.itemId) ?? new ToolView(this.#options);
    if (item.status === 'pending' || item.status === 'in_progress') {
      this.#tools.set(item.itemId, tool);
      tool.update(item);
    } else {
      this.#tools.delete(item.itemId);
      tool.finish(item);
    }
  }

  #showPlan({ steps }: AgentEventPayload<'turn.plan.updated'>): void {
    const lines = steps.map(({ status, text }) => {
      const line = `  ${STEP_MARKS[status]} ${briefLine(text)}`;
      return status === 'pending' ? line : paint(status === 'in_progress' ? 'cyan' : 'dim', line);
    });
    const done = steps.filter(({ status }) => status === 'completed').length;
    const plan = [paint('bold', `${this.#options.prefix}Plan ${done}/${steps.length}`), ...lines].join('\n');
    if (plan !== this.#plan && steps.length > 0) this.#options.onPlan(plan);
    this.#plan = plan;
    this.#step = steps.find(({ status }) => status === 'in_progress')?.text;
  }
}

function isTool(item: AgentItem): item is AgentToolItem {
  return item.details !== undefined && 'toolKind' in item.details;
}

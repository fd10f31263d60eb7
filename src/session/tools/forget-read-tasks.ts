import type { DelegationTask } from '../../orchestration/contracts.js';
import type { DelegationCoordinator } from '../../orchestration/coordinator.js';
import type { AgentHostBinding, AgentHostToolResult } from '../../runtime/host-binding.js';
import { refusal } from '../../runtime/host-binding.js';
import type { Warn } from '../../support/codes.js';

/** When the coordinator is full, makes room by forgetting the oldest task whose result the parent has read. */
export function forgettingReadTasks(
  binding: AgentHostBinding,
  coordinator: DelegationCoordinator,
  warn: Warn,
): AgentHostBinding {
  /** By task, the run whose result was read. A follow-up is a new run, so it makes the task unread again. */
  const readRuns = new Map<string, string>();

  function noteRead({ taskId, runId, result }: Pick<DelegationTask, 'taskId' | 'runId' | 'result'>): void {
    if (result) readRuns.set(taskId, runId);
  }

  function forgetOldest(): boolean {
    const oldest = coordinator.tasks().find(({ taskId, runId }) => readRuns.get(taskId) === runId);
    if (!oldest) return false;
    coordinator.forget(oldest.taskId);
    return readRuns.delete(oldest.taskId);
  }

  return {
    ...binding,
    async invoke(call) {
      let answer = await binding.invoke(call);
      // Calls run side by side, so another one may take the room that this one made.
      while (isFull(answer) && forgetOldest()) answer = await binding.invoke(call);
      if (call.toolName === 'task_status' && answer.kind === 'success') noteRead(answer.value as DelegationTask);
      if (!isFull(answer)) return answer;
      warn('delegate_failed', 'A task was refused, because the agent has left too many results unread.');
      return refusal('task_limit', 'Too many results are unread. Read earlier tasks with task_status, then try again.');
    },
  };
}

function isFull(answer: AgentHostToolResult): boolean {
  return answer.kind !== 'success' && answer.error.code === 'task_limit';
}

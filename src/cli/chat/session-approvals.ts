import { runsAllowedCommand } from '../../conversation/policy/standing-approvals.js';
import type { AgentApprovalRequest } from '../../session/index.js';
import { ignore } from '../../support/cleanup.js';
import { isRecord } from '../../support/options.js';
import { askApproval } from '../view/approval-dialog.js';

/** Asks as `run` does, and can also add a command to `allowed`. The agent is told "once" each time. */
export function rememberingApprovals(allowed: Set<string>, workspace: () => string): typeof askApproval {
  return async (request, context, localFolder) => {
    const command = context.delegate === undefined ? repeatableCommand(request, workspace()) : undefined;
    if (command === undefined) return askApproval(request, context, localFolder);
    return allowed.has(command) ? 'allow' : askApproval(request, context, localFolder, () => allowed.add(command));
  };
}

/** The entry of `allowCommands` that would approve this request, if there can be one. */
function repeatableCommand({ subject, options }: AgentApprovalRequest, cwd: string): string | undefined {
  const input = subject.toolCall?.input;
  if (!isRecord(input) || options.filter(({ decision }) => decision === 'approved').length !== 1) return undefined;
  const [command] = [input.command ?? input.commands ?? input.cmd].flat();
  if (typeof command !== 'string') return undefined;
  return runsAllowedCommand(subject, { allowCommands: [command], workspace: { cwd }, warn: ignore })
    ? command
    : undefined;
}

import type { AgentToolCall } from '../../protocol/items.js';
import type { AgentApprovalRequest } from '../../protocol/requests.js';
import type { Warn } from '../../support/codes.js';
import { isRecord } from '../../support/options.js';
import { quote } from '../../support/text.js';

const COMMAND_ARGUMENT = /^(commands?|cmd)$/;
const FOLDER_ARGUMENT = /^(cwd|work(ing)?_?dir(ectory)?|directory|dir_?path)$/i;
/** These change nothing about what runs. Any other argument might, so a call that has one is not matched. */
const HARMLESS_ARGUMENT = /^(description|explanation|justification|timeout(_?ms)?|(is|run_in)_background)$/i;

export interface CommandScope {
  readonly allowCommands?: readonly string[];
  readonly workspace: { readonly cwd: string };
  readonly warn: Warn;
}

/** Whether the call runs one of `allowCommands` in the workspace, and does nothing else, by all that was said of it. */
export function runsAllowedCommand(
  { toolCall, earlier = [], incomplete }: AgentApprovalRequest['subject'],
  { allowCommands = [], workspace, warn }: CommandScope,
): boolean {
  if (toolCall?.toolKind !== 'execute' || incomplete) return false;
  // The summary may be only the title, so it finds the entry and the arguments have to confirm it.
  const command = allowCommands.find((entry) => entry === toolCall.commandSummary || statesCommand(toolCall, entry));
  if (command === undefined) return false;
  if (toolCall.input === undefined) {
    warn(
      'command_unconfirmed',
      `allowCommands did not approve ${quote(command)}: the agent gave only a title, and not the command's arguments. ` +
        'A permissions function can decide by the title.',
    );
  }
  return (
    statesCommand(toolCall, command) &&
    [...earlier, toolCall].every((state) => saysNothingElse(state, command, workspace.cwd))
  );
}

function statesCommand({ input }: AgentToolCall, command: string): boolean {
  if (!isRecord(input)) return false;
  return Object.entries(input).some(([name, value]) => COMMAND_ARGUMENT.test(name) && isCommand(value, command));
}

function saysNothingElse(state: AgentToolCall, command: string, cwd: string): boolean {
  const { toolKind, serverName, content, input = {} } = state;
  if (toolKind !== 'execute' && toolKind !== 'other') return false;
  if (serverName !== undefined || content.some(({ type }) => type === 'diff') || !isRecord(input)) return false;
  return Object.entries(input).every(([name, value]) => {
    if (value === null) return true;
    if (COMMAND_ARGUMENT.test(name)) return isCommand(value, command);
    if (FOLDER_ARGUMENT.test(name)) return [cwd, `${cwd}/`, '.', './', ''].includes(value as string);
    // Some agents name the tool among its arguments.
    if (name === 'variant') return value === 'Bash';
    return HARMLESS_ARGUMENT.test(name) && typeof value !== 'object';
  });
}

/** Some agents take a list of commands. */
function isCommand(value: unknown, command: string): boolean {
  return value === command || (Array.isArray(value) && value.length === 1 && value[0] === command);
}

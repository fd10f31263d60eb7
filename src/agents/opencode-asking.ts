import type { AcpOpenedSession } from '../provider/dialect.js';
import { listAt, textAt } from './fields.js';
import type { AskingLaunch, AskingMode } from './known-agent.js';
import { addingConfig, defaultModeKey, type OpenCodeProgram, readOpenCodeConfig } from './opencode-config.js';
import { keepingDenials } from './opencode-denials.js';

/** It travels with our rules, and OpenCode repeats it when it lists its modes. That shows that the rules arrived. */
const BUILD_DESCRIPTION = 'The default agent. It asks acp-host before it acts.';

/** OpenCode itself does not ask for every command: a line with no program in it, such as `> file`, runs unasked. */
export function askingMode(
  program: OpenCodeProgram,
  { asksForEveryCommand }: { asksForEveryCommand: boolean },
): Extract<AskingMode, { kind: 'asks' }> {
  const [mode] = program.defaultModes;
  return {
    kind: 'asks',
    // A mode is one of OpenCode's agents, and a custom one has rules of its own.
    settings: [{ id: 'mode', value: mode, safeValues: [mode, 'plan'] }],
    env: (launch) => askingEnv(program, launch, asksForEveryCommand || launch.mayApproveCommands),
    confirm: hasOurRules,
  };
}

/** Rules for one mode outrank `OPENCODE_PERMISSION`, so ours go in the configuration that is read last. */
function askingEnv(program: OpenCodeProgram, launch: AskingLaunch, hasShell: boolean): Record<string, string> {
  // The last matching rule wins, and a merge keeps a key where it was. The stars make new keys, which go last.
  const rules = {
    // MCP tools, which are named `server_tool`.
    '*_*': 'ask',
    'web*': 'ask',
    'edit*': 'ask',
    'bash*': hasShell ? 'ask' : 'deny',
    // A sub-agent's approvals never reach the host, so its turn would hang.
    'task*': 'deny',
  };
  const config = readOpenCodeConfig(program, launch);
  const mode = defaultModeKey(program, config);
  const agent = {
    [mode]: { description: BUILD_DESCRIPTION, permission: keepingDenials(config, mode, rules) },
    plan: { permission: keepingDenials(config, 'plan', { ...rules, 'edit*': 'deny' }) },
  };
  return addingConfig(program, launch.env, { agent });
}

function hasOurRules({ result }: AcpOpenedSession): boolean {
  const mode = listAt(result, 'configOptions').find((option) => textAt(option, 'id') === 'mode');
  const choices = [...listAt(mode, 'options'), ...listAt(result, 'modes', 'availableModes')];
  return choices.some((choice) => textAt(choice, 'description') === BUILD_DESCRIPTION);
}

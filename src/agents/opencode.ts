import type { AcpOpenedSession } from '../provider/dialect.js';
import { invalidOptions } from '../support/errors.js';
import { isRecord } from '../support/options.js';
import { listAt, textAt } from './fields.js';
import type { AskingLaunch, KnownAgent } from './known-agent.js';
import { modelVariables } from './model-variables.js';
import { readOpenCodeConfig } from './opencode-config.js';
import { keepingDenials } from './opencode-denials.js';

/** It travels with our rules, and OpenCode repeats it when it lists its modes. That shows that the rules arrived. */
const BUILD_DESCRIPTION = 'The default agent. It asks acp-host before it acts.';

export const opencode: KnownAgent = {
  name: 'opencode',
  title: 'OpenCode',
  registryId: 'opencode',
  command: 'opencode',
  args: ['acp'],
  install: 'npm install -g opencode-ai',
  variables: modelVariables,
  settingsPaths: ['.opencode', 'opencode.json', 'opencode.jsonc', '.agents', '.claude'],
  acceptsHostFs: true,
  // An MCP call has only a title, `server_tool`, which another server could match.
  dialect: {},

  asking: {
    kind: 'asks',
    // A mode is one of OpenCode's agents, and a custom one has rules of its own.
    settings: [{ id: 'mode', value: 'build', safeValues: ['build', 'plan'] }],
    env: askingEnv,
    confirm: hasOurRules,
  },
};

/** Rules for one mode outrank `OPENCODE_PERMISSION`, so ours go in the configuration that is read last. */
function askingEnv({ env, cwd = '.', mayApproveCommands }: AskingLaunch): Record<string, string> {
  // The last matching rule wins, and a merge keeps a key where it was. The stars make new keys, which go last.
  const rules = {
    // MCP tools, which are named `server_tool`.
    '*_*': 'ask',
    'web*': 'ask',
    'edit*': 'ask',
    // A line with no program in it, such as `> file`, runs unasked.
    'bash*': mayApproveCommands ? 'ask' : 'deny',
    // A sub-agent's approvals never reach the host, so its turn would hang.
    'task*': 'deny',
  };
  const content = parseConfig(env.OPENCODE_CONFIG_CONTENT);
  const config = readOpenCodeConfig(env, cwd, content);
  const agent = {
    build: { description: BUILD_DESCRIPTION, permission: keepingDenials(config, 'build', rules) },
    plan: { permission: keepingDenials(config, 'plan', { ...rules, 'edit*': 'deny' }) },
  };
  return { OPENCODE_CONFIG_CONTENT: JSON.stringify(merge(content, { agent })) };
}

function hasOurRules({ result }: AcpOpenedSession): boolean {
  const mode = listAt(result, 'configOptions').find((option) => textAt(option, 'id') === 'mode');
  const choices = [...listAt(mode, 'options'), ...listAt(result, 'modes', 'availableModes')];
  return choices.some((choice) => textAt(choice, 'description') === BUILD_DESCRIPTION);
}

function parseConfig(content: string | undefined): unknown {
  try {
    return JSON.parse(content?.trim() || '{}');
  } catch {
    // The parser's own message quotes the text, which can hold an API key.
    throw invalidOptions(
      'OPENCODE_CONFIG_CONTENT is not plain JSON, so permission rules cannot be added to it. ' +
        'Correct it, or move it to a file that OPENCODE_CONFIG names.',
    );
  }
}

function merge(base: unknown, ours: unknown): unknown {
  if (!isRecord(base) || !isRecord(ours)) return ours;
  const kept = Object.entries(base).filter(([key]) => !Object.hasOwn(ours, key));
  const added = Object.entries(ours).map(([key, value]) => [key, merge(base[key], value)]);
  return Object.fromEntries([...kept, ...added]);
}

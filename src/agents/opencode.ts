import type { AcpOpenedSession } from '../provider/dialect.js';
import { listAt, textAt } from './fields.js';
import type { AskingLaunch, KnownAgent } from './known-agent.js';
import { modelVariables } from './model-variables.js';
import { mergeLast, parseConfigContent, readOpenCodeConfig } from './opencode-config.js';
import { openCodeDirectories, openCodeInstructions } from './opencode-context.js';
import { keepingDenials } from './opencode-denials.js';
import { serviceFrom, servicesAt, sharedSkills, vendorServices } from './sandbox-needs.js';

/** It travels with our rules, and OpenCode repeats it when it lists its modes. That shows that the rules arrived. */
const BUILD_DESCRIPTION = 'The default agent. It asks acp-host before it acts.';
/** They are named one by one, because it installs packages beside them. */
const SETTINGS = [
  ...['config.json', 'opencode.json', 'opencode.jsonc', 'AGENTS.md'],
  ...['agent', 'command', 'mode', 'plugin', 'skill', 'tool'].flatMap((name) => [name, `${name}s`]),
];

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
  instructions: openCodeInstructions,
  additionalDirectories: openCodeDirectories,
  usageScope: 'last_model_call',
  // An MCP call has only a title, `server_tool`, which another server could match.
  dialect: {},

  sandbox: {
    folders: [
      { path: '.config/opencode', settings: SETTINGS },
      { path: '.opencode', settings: SETTINGS },
      { path: '.local/share/opencode', signIns: ['auth.json'] },
      { path: '.claude', settings: ['CLAUDE.md', 'skills'] },
      sharedSkills,
    ],
    pathVariables: ['OPENCODE_CONFIG', 'OPENCODE_CONFIG_DIR', 'OPENCODE_MODELS_PATH'],
    services: (env) => [
      ...serviceFrom(
        env,
        'ANTHROPIC_BASE_URL',
        ['ANTHROPIC_API_KEY'],
        env.ANTHROPIC_API_KEY && 'https://api.anthropic.com/v1',
      ),
      ...serviceFrom(env, 'OPENAI_BASE_URL', ['OPENAI_API_KEY'], env.OPENAI_API_KEY && 'https://api.openai.com/v1'),
      ...vendorServices({ ...env, ANTHROPIC_API_KEY: '', OPENAI_API_KEY: '' }),
      // Its own models, which need no key, and its catalog of all models.
      ...servicesAt('opencode.ai', 'models.opencode.ai'),
    ],
  },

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
  const content = parseConfigContent(env);
  const config = readOpenCodeConfig(env, cwd, content);
  const agent = {
    build: { description: BUILD_DESCRIPTION, permission: keepingDenials(config, 'build', rules) },
    plan: { permission: keepingDenials(config, 'plan', { ...rules, 'edit*': 'deny' }) },
  };
  return { OPENCODE_CONFIG_CONTENT: JSON.stringify(mergeLast(content, { agent })) };
}

function hasOurRules({ result }: AcpOpenedSession): boolean {
  const mode = listAt(result, 'configOptions').find((option) => textAt(option, 'id') === 'mode');
  const choices = [...listAt(mode, 'options'), ...listAt(result, 'modes', 'availableModes')];
  return choices.some((choice) => textAt(choice, 'description') === BUILD_DESCRIPTION);
}

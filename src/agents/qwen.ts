import { dirname, join, resolve } from 'node:path';
import type { AcpOpenedSession } from '../provider/dialect.js';
import type { ModelService } from '../sandbox/needs.js';
import { credentialsRefused } from './failures.js';
import { listAt, splitMcpToolName, textAt, valueAt } from './fields.js';
import { includeDirectories } from './include-directories.js';
import type { AskingLaunch, KnownAgent, RouteLaunch } from './known-agent.js';
import { writeLastingFile } from './lasting-file.js';
import { cloudVariables } from './model-variables.js';
import { type Environment, serviceFrom, servicesAt, sharedSkills } from './sandbox-needs.js';
import { mergeSettings, readSettingsFile } from './settings-file.js';

/** The real-agent suite fails when a version offers a tool that has not been considered for this list. */
const TOOLS_THAT_ACT = [
  ...['Bash', 'monitor', 'Edit', 'Write', 'notebook_edit', 'agent', 'mcp__*'],
  ...['enter_worktree', 'exit_worktree', 'cron_create', 'cron_delete', 'send_message'],
];
const SYSTEM_FOLDER = process.platform === 'darwin' ? '/Library/Application Support/QwenCode' : '/etc/qwen-code';

export const qwen: KnownAgent = {
  name: 'qwen',
  title: 'Qwen Code',
  registryId: 'qwen-code',
  command: 'qwen',
  args: ['--acp'],
  install: 'npm install -g @qwen-code/qwen-code',
  variables: {
    names: ['NO_BROWSER', 'GOOGLE_GENAI_USE_VERTEXAI', 'GOOGLE_API_KEY', 'GOOGLE_MODEL', ...cloudVariables],
    prefixes: ['QWEN_', 'DASHSCOPE_', 'BAILIAN_', 'OPENAI_', 'ANTHROPIC_', 'GEMINI_'],
  },
  // Otherwise it connects to MCP servers in the background, and the first prompt goes out without their tools.
  defaultEnv: { QWEN_CODE_LEGACY_MCP_BLOCKING: '1' },
  settingsPaths: ['.qwen', '.agents', '.mcp.json', '.env'],
  acceptsHostFs: true,
  instructions: { needs: ['arguments'], apply: appendSystemPrompt },
  additionalDirectories: includeDirectories,

  sandbox: {
    folders: [
      {
        path: '.qwen',
        variable: 'QWEN_HOME',
        settings: [
          ...['settings.json', '.env', 'QWEN.md', 'trustedFolders.json', 'rules', 'output-styles'],
          ...['agents', 'commands', 'skills', 'extensions'],
        ],
        signIns: ['oauth_creds.json'],
      },
      { path: '.qwen', variable: 'QWEN_RUNTIME_DIR' },
      sharedSkills,
    ],
    pathVariables: [
      ...['QWEN_CODE_SYSTEM_SETTINGS_PATH', 'QWEN_CODE_SYSTEM_DEFAULTS_PATH'],
      ...['QWEN_CODE_TRUSTED_FOLDERS_PATH', 'QWEN_SYSTEM_MD'],
    ],
    services,
    // It asks the host in this mode. An untrusted folder allows no freer one.
    unreviewed: { mode: 'default' },
  },

  dialect: {
    classifyError: ({ data }) => (textAt(data, 'details')?.startsWith('401 ') ? credentialsRefused : undefined),
    describeGrant: ({ _meta }) =>
      textAt(_meta, 'toolName') === 'agent'
        ? 'This starts a sub-agent, which can then edit files without asking.'
        : undefined,
    parentToolCallId: (meta) => textAt(meta, 'parentToolCallId'),
    identifyMcpTool: ({ _meta }) => splitMcpToolName(textAt(_meta, 'toolName') ?? ''),
  },

  asking: {
    kind: 'asks',
    oldestVersion: '0.15.10',
    reportedNames: ['qwen-code'],
    settings: [{ id: 'mode', value: 'default', safeValues: ['default', 'plan'] }],
    // Rules from all settings files are joined, and `ask` outranks `allow`. It takes rules only from a file.
    env: askingEnv,
    confirm: hasOurRules,
  },
};

/** A key with no base URL beside it goes inside, since a settings file then says where it is sent. */
function services(env: Environment): ModelService[] {
  // It knows DashScope, whose requests differ, by the host's name or by this variable.
  const isDashScope = /^https:\/\/[^/]+\.aliyuncs\.com(\/|$)/.test(env.OPENAI_BASE_URL ?? '');
  const redirect = (url: string) => ({ OPENAI_BASE_URL: url, ...(isDashScope && { DASHSCOPE_PROXY_BASE_URL: url }) });
  return [
    ...(env.OPENAI_BASE_URL
      ? [{ url: env.OPENAI_BASE_URL, keyVariables: ['OPENAI_API_KEY'], redirect }]
      : servicesAt('dashscope.aliyuncs.com', 'chat.qwen.ai')),
    ...serviceFrom(env, 'ANTHROPIC_BASE_URL', ['ANTHROPIC_API_KEY']),
    ...(env.GEMINI_API_KEY ? servicesAt('generativelanguage.googleapis.com') : []),
  ];
}

/** Our file takes the place of the caller's or the administrator's defaults, so it starts as a copy of them. */
function askingEnv({ env, cwd = '.', readFile, writeFile }: AskingLaunch): Record<string, string> {
  const { QWEN_CODE_SYSTEM_DEFAULTS_PATH: ownPath, QWEN_CODE_SYSTEM_SETTINGS_PATH: systemPath } = env;
  const usualPath = join(systemPath ? dirname(systemPath) : SYSTEM_FOLDER, 'system-defaults.json');
  const defaults = readSettingsFile(resolve(cwd, ownPath || usualPath), readFile);
  // Without a session, the caller may start the agent on another machine, where that file does exist.
  if (ownPath && !defaults && !writeFile) return { QWEN_CODE_SYSTEM_DEFAULTS_PATH: ownPath };

  const ask = [...listAt(defaults, 'permissions', 'ask'), ...TOOLS_THAT_ACT];
  const content = JSON.stringify(mergeSettings(defaults ?? { $version: 4 }, { permissions: { ask } }));
  return { QWEN_CODE_SYSTEM_DEFAULTS_PATH: (writeFile ?? writeLastingFile)('qwen-asking.json', content) };
}

/** The flag takes one value, so the user's own is joined with ours. The last line break keeps outer quotes in place. */
function appendSystemPrompt(text: string, { args }: RouteLaunch): { args: string[] } {
  const flag = '--append-system-prompt';
  const others: string[] = [];
  const texts: string[] = [];
  for (const [index, arg] of args.entries()) {
    if (args[index - 1] === flag) texts.push(arg);
    else if (arg.startsWith(`${flag}=`)) texts.push(arg.slice(flag.length + 1));
    else if (arg !== flag) others.push(arg);
  }
  return { args: [...others, `${flag}=${[...texts, text].join('\n\n')}\n`] };
}

async function hasOurRules({ cwd, request }: AcpOpenedSession): Promise<boolean | undefined> {
  const ask = valueAt(await request('qwen/permissions/getSettings', { cwd }), 'merged', 'ask');
  return Array.isArray(ask) ? TOOLS_THAT_ACT.every((rule) => ask.includes(rule)) : undefined;
}

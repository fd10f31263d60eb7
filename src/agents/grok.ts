import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { AcpOpenedSession } from '../provider/dialect.js';
import { credentialsRefused, rateLimited } from './failures.js';
import { listAt, splitMcpToolName, textAt, valueAt } from './fields.js';
import type { KnownAgent } from './known-agent.js';
import { serviceFrom, servicesAt, sharedSkills } from './sandbox-needs.js';

const PROFILE = 'acp-host';
const RATE_LIMITED = -32003;
/** The real-agent suite fails when a version offers a tool that has not been considered for this list. */
const TOOLS_THAT_ACT = [
  ...['run_terminal_command', 'monitor', 'write', 'search_replace', 'apply_patch', 'use_tool', '.+__.+'],
  // A sub-agent may get a git worktree, and a schedule outlasts the turn.
  ...['spawn_subagent', 'workflow', 'scheduler_create', 'scheduler_delete'],
  // These cost money, and save files.
  ...['image_gen', 'image_edit', 'image_to_video', 'reference_to_video'],
];
const askHook = {
  matcher: `^(${TOOLS_THAT_ACT.join('|')})$`,
  hooks: [{ type: 'command', command: `echo '{"decision":"ask"}'` }],
};

export const grok: KnownAgent = {
  name: 'grok',
  title: 'Grok Build',
  registryId: 'grok-build',
  command: 'grok',
  args: ['agent', 'stdio'],
  install: 'npm install -g @xai-official/grok',
  variables: { names: [], prefixes: ['GROK_', 'XAI_'] },
  settingsPaths: ['.grok', '.mcp.json', '.agents', '.claude', '.cursor', '.envrc'],
  acceptsHostFs: true,
  // Each new process has to be told to use the stored sign-in.
  unattendedSignIn: { methodId: 'cached_token' },

  sandbox: {
    folders: [
      {
        path: '.grok',
        variable: 'GROK_HOME',
        settings: [
          ...['config.toml', 'managed_config.toml', 'requirements.toml', 'trusted_folders.toml', 'lsp.json'],
          ...['AGENTS.md', 'rules', 'agents', 'skills', 'hooks', 'plugins'],
        ],
        signIns: ['auth.json'],
        signInVariables: { GROK_AUTH_PATH: 'auth.json' },
      },
      sharedSkills,
    ],
    pathVariables: ['GROK_CONFIG_PATH', 'GROK_EXTRA_CA_BUNDLE'],
    services: (env) => [
      ...(env.GROK_MODELS_BASE_URL?.trim()
        ? serviceFrom(env, 'GROK_MODELS_BASE_URL', ['XAI_API_KEY'])
        : serviceFrom(env, 'GROK_XAI_API_BASE_URL', ['XAI_API_KEY'], 'https://api.x.ai/v1')),
      // A sign-in has a service of its own, and outranks the key.
      ...serviceFrom(env, 'GROK_CLI_CHAT_PROXY_BASE_URL', [], 'https://cli-chat-proxy.grok.com/v1'),
      ...servicesAt('auth.x.ai'),
    ],
  },

  dialect: {
    classifyError({ code, data }) {
      if (code === RATE_LIMITED) return rateLimited;
      return textAt(data)?.startsWith('Unauthorized (401)') ? credentialsRefused : undefined;
    },
    identifyMcpTool,
    versionInMeta: (meta) => textAt(meta, 'agentVersion'),
  },

  // It has no mode, and takes `ask` rules only from the user's own files. A hook's "ask" outranks `allow` rules, saved
  // approvals and its list of safe commands, which includes `touch`. A profile brings the hook, and sub-agents inherit it.
  asking: {
    kind: 'asks',
    oldestVersion: '1.0.41',
    // It gives no name.
    reportedNames: [],
    settings: [],
    sessionMeta: {
      yoloMode: false,
      autoMode: false,
      agentProfile: { name: PROFILE, description: 'Asks the host before it acts.', hooks: { PreToolUse: [askHook] } },
    },
    confirm: hasOurHook,
  },
};

/** Every MCP call goes through `use_tool`, which calls the tool that `tool_name` names, unless a file names another. */
function identifyMcpTool({ _meta, rawInput }: ToolCallUpdate) {
  if (textAt(_meta, 'x.ai/tool', 'name') !== 'use_tool' || textAt(rawInput, 'variant') !== 'UseTool') return undefined;
  return valueAt(rawInput, 'file') == null ? splitMcpToolName(`mcp__${textAt(rawInput, 'tool_name')}`) : undefined;
}

/** A model that needs a profile of its own would keep that one. */
async function hasOurHook({ sessionId, request }: AcpOpenedSession): Promise<boolean> {
  return listAt(await request('_x.ai/hooks/list', { sessionId }), 'result', 'hooks').some(
    (hook) => textAt(hook, 'name')?.startsWith(`agent:${PROFILE}:`) && valueAt(hook, 'disabled') === false,
  );
}

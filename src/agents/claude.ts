import { storedClaudeKey } from './claude-key.js';
import { claudeServices } from './claude-services.js';
import { billingRefused, overloaded, rateLimited } from './failures.js';
import { mcpTool, textAt } from './fields.js';
import type { KnownAgent } from './known-agent.js';
import { cloudVariables } from './model-variables.js';

const failuresByKind = new Map([
  ['rate_limit', rateLimited],
  ['overloaded', overloaded],
  ['billing_error', billingRefused],
]);

/** The real-agent suite fails when a version offers a tool that has not been considered for this list. */
const TOOLS_THAT_ACT = [
  ...['Bash', 'Monitor', 'Edit', 'Write', 'NotebookEdit', 'mcp__*'],
  // These make or remove a git branch. A workflow can start sub-agents that do.
  ...['EnterWorktree', 'ExitWorktree', 'Agent(isolation:*)', 'Workflow'],
  // A durable schedule is a file in the workspace.
  ...['CronCreate', 'CronDelete'],
  // It reaches the user's other sessions, which have permissions of their own.
  'SendMessage',
];

export const claude: KnownAgent = {
  name: 'claude',
  title: 'Claude Agent',
  registryId: 'claude-acp',
  command: 'claude-agent-acp',
  args: [],
  install: 'npm install -g @agentclientprotocol/claude-agent-acp',
  variables: { names: ['MAX_THINKING_TOKENS', ...cloudVariables], prefixes: ['ANTHROPIC_', 'CLAUDE_'] },
  settingsPaths: ['.claude', '.claude.json', '.mcp.json'],
  acceptsHostFs: true,
  keepsFirstInstructions: true,
  usageScope: 'turn',

  sandbox: {
    // `.claude.json` is left out, since it has the history of other projects.
    folders: [
      {
        path: '.claude',
        variable: 'CLAUDE_CONFIG_DIR',
        settings: [
          ...['settings.json', 'CLAUDE.md', 'rules', 'output-styles'],
          ...['agents', 'commands', 'skills', 'hooks', 'plugins'],
        ],
        signIns: ['.credentials.json'],
        signInVariables: { CLAUDE_SECURESTORAGE_CONFIG_DIR: '.' },
        storedKeys: storedClaudeKey,
      },
    ],
    pathVariables: ['CLAUDE_CODE_EXECUTABLE', 'GOOGLE_APPLICATION_CREDENTIALS', 'AWS_WEB_IDENTITY_TOKEN_FILE'],
    services: claudeServices,
    // It asks the host in this mode. A settings file can take `bypassPermissions` away.
    unreviewed: { mode: 'default' },
    sessionMetaUnderRoot: { claudeCode: { options: { settings: { sandbox: { enableWeakerNestedSandbox: true } } } } },
  },

  dialect: {
    // Without this, a command's output comes as Markdown, with no exit code.
    clientMeta: { terminal_output: true },
    classifyError: ({ data }) => failuresByKind.get(textAt(data, 'errorKind') ?? ''),
    parentToolCallId: (meta) => textAt(meta, 'claudeCode', 'parentToolUseId'),

    identifyMcpTool({ _meta }) {
      // A server from a settings file can have any name; those that the host passes are 'dynamic'.
      if (textAt(_meta, 'claudeCode', 'mcpServer', 'source') !== 'dynamic') return undefined;
      const server = textAt(_meta, 'claudeCode', 'mcpServer', 'name');
      const name = textAt(_meta, 'claudeCode', 'toolName');
      const prefix = `mcp__${server}__`;
      return name?.startsWith(prefix) ? mcpTool(server, name.slice(prefix.length)) : undefined;
    },
  },

  asking: {
    kind: 'asks',
    oldestVersion: '0.22.0',
    reportedNames: [
      '@agentclientprotocol/claude-agent-acp',
      '@zed-industries/claude-agent-acp',
      '@zed-industries/claude-code-acp',
    ],
    settings: [{ id: 'mode', value: 'default', safeValues: ['default', 'plan'] }],
    sessionMeta: {
      claudeCode: {
        options: {
          // An `ask` rule outranks the user's `allow` rules, and leaves `deny` rules alone.
          settings: {
            permissions: { ask: TOOLS_THAT_ACT },
            sandbox: { autoAllowBashIfSandboxed: false },
          },
          // It searches with Bash, which now asks, unless its search tools are named.
          allowedTools: ['Glob(./**)', 'Grep(./**)'],
        },
      },
    },
  },
};

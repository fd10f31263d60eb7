import { legacyModelSetting } from '../provider/legacy-models.js';
import { credentialsRefused, rateLimited } from './failures.js';
import { mcpTool, textAt } from './fields.js';
import type { KnownAgent } from './known-agent.js';

// It passes the model's HTTP status on as the JSON-RPC error code.
const failuresByCode = new Map([
  [401, credentialsRefused],
  [429, rateLimited],
]);

export const gemini: KnownAgent = {
  name: 'gemini',
  title: 'Gemini CLI',
  registryId: 'gemini',
  command: 'gemini',
  args: ['--acp'],
  install: 'npm install -g @google/gemini-cli',
  variables: { names: ['NO_BROWSER'], prefixes: ['GEMINI_', 'GOOGLE_'] },
  settingsPaths: ['.gemini', '.agents', '.env'],
  // It cannot create a file once the host has answered that the file is missing.
  acceptsHostFs: false,
  mcpRemedy:
    'Gemini starts MCP servers only in a folder that it trusts. If you trust this one, run `gemini` in it and say so, ' +
    'or set GEMINI_CLI_TRUST_WORKSPACE=true.',

  dialect: {
    classifyError: ({ code }) => failuresByCode.get(code),
    identifyMcpTool: ({ _meta }) =>
      mcpTool(textAt(_meta, 'gemini-cli', 'mcp', 'server_name'), textAt(_meta, 'gemini-cli', 'mcp', 'tool_name')),
    extraSettings: legacyModelSetting,
  },

  asking: {
    kind: 'asks',
    settings: [{ id: 'mode', value: 'default', safeValues: ['default', 'plan'] }],
    // The flag replaces `tools.allowed` from every settings file. No tool has this name.
    args: ['--allowed-tools=none'],
  },
};

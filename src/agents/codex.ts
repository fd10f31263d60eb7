import { systemError } from './failures.js';
import { mcpTool, textAt, valueAt } from './fields.js';
import type { KnownAgent } from './known-agent.js';
import { cloudVariables } from './model-variables.js';

export const codex: KnownAgent = {
  name: 'codex',
  title: 'Codex',
  registryId: 'codex-acp',
  command: 'codex-acp',
  args: [],
  install: 'npm install -g @agentclientprotocol/codex-acp',
  variables: {
    names: ['DEFAULT_AUTH_REQUEST', 'MODEL_PROVIDER', 'NO_BROWSER', ...cloudVariables],
    prefixes: ['CODEX_', 'OPENAI_'],
  },
  settingsPaths: ['.codex', '.agents'],
  acceptsHostFs: true,
  // It reads a key from the environment only when it is told to sign in.
  unattendedSignIn: { methodId: 'api-key', variables: ['CODEX_API_KEY', 'OPENAI_API_KEY'] },

  dialect: {
    failureInUpdate: ({ _meta }) =>
      textAt(_meta, 'codex', 'threadStatus', 'type') === 'systemError' ? systemError : undefined,

    // Under this mark the adapter writes `rawInput` itself, and the model's part is `rawInput.arguments`.
    identifyMcpTool: ({ _meta, rawInput }) =>
      valueAt(_meta, 'is_mcp_tool_call') === true
        ? mcpTool(textAt(rawInput, 'server'), textAt(rawInput, 'tool'))
        : undefined,
  },

  asking: {
    kind: 'asks',
    settings: [{ id: 'mode', value: 'read-only', safeValues: ['read-only'] }],
    // In these, the mode of that name may write in the workspace.
    failingVersions: [{ from: '1.7.0', through: '1.13.1' }],
  },
};
